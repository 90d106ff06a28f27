// Cuts a loop nest into tiles, so that every operand is read and written in long runs.
//
// A tile is a grid of cells. Its columns follow the output's fastest axes. Its rows follow the
// fastest axes of an input that disagrees, or else the output's next ones. Either side may span
// several axes, which keeps runs long when every extent is small. A cell is one element, or a short
// run that all operands share.
#pragma once

#include "stridecheck/impl/plan/loop_nest.hpp"

namespace stridecheck::plan {

/// How an operand's part of a tile is reached.
enum class Access : std::uint8_t {
  direct,      ///< Each row is contiguous, and is used where it lies.
  transposed,  ///< Each column is contiguous.
  gathered,    ///< Neither, or rows so short that they are better packed together.
};

struct TileLimits {
  Index transposing_bytes = Index{256} << 10;  ///< Of all staged operands, where one disagrees: half of L2.
  Index staging_bytes = Index{8} << 10;        ///< Of each, where none does: well inside L1.
  Index direct_bytes = Index{64} << 10;        ///< Of each, where none is staged.
  Index long_run_bytes = 1024;                 ///< A run this long streams from memory at nearly full speed.
  Index short_run_bytes = 128;                 ///< Below this, a call for each row costs more than packing.
};

/// The most cells along a side that spans several axes, whose offsets need a table.
inline constexpr Index max_table_cells = 2048;

struct Tiling {
  LoopNest nest;   ///< Its axes are the columns', then the rows', then the outer ones.
  Index cell = 1;  ///< Elements.
  int column_axes = 1;
  int row_axes = 0;
  Index tile_columns = 1;
  Index tile_rows = 1;
  bool outer_first = false;  ///< Whether to step along the outer axes before moving to the next tile.
  std::array<Access, max_operands> access{};

  std::span<const Axis> columns() const { return std::span(nest.axes).first(column_axes); }
  std::span<const Axis> rows() const { return std::span(nest.axes).subspan(column_axes, row_axes); }
  std::span<const Axis> outer() const { return std::span(nest.axes).subspan(column_axes + row_axes); }
  Index cell_bytes(int operand) const { return cell * nest.element_bytes[operand]; }
};

/// For a nest that is not empty.
Tiling plan_tiling(const LoopNest& nest, const TileLimits& limits = {});

/// Splits an extent into equal parts of at most `target`, each a multiple of `unit`.
constexpr Index even_part(Index extent, Index target, Index unit) {
  if (extent <= target) return extent;
  return std::min(target, round_up(divide_up(extent, divide_up(extent, target)), unit));
}

/// The distance between an operand's cells along a side, if it is the same throughout.
std::optional<Index> uniform_step(std::span<const Axis> side, int operand);

std::string to_string(const Tiling& tiling);

}  // namespace stridecheck::plan
