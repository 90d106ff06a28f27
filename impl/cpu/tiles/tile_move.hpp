// Copies a tile from any layout to any other. It is planned once for all the tiles of one shape.
#pragma once

#include "stridecheck/impl/cpu/kernels.hpp"
#include "stridecheck/impl/cpu/tiles/interleave.hpp"
#include "stridecheck/impl/cpu/tiles/permutation.hpp"
#include "stridecheck/impl/cpu/tiles/shuffle.hpp"
#include "stridecheck/impl/plan/tiling.hpp"

namespace stridecheck::cpu {

/// One pass over a tile: a grid, a shuffle or a permutation, repeated along the other axes.
class MovePass {
 public:
  /// The most cells along a side that spans several axes, whose offsets need a table.
  static constexpr Index most_table_cells = 4096;

  enum class Method : std::uint8_t {
    transpose,
    line_transpose,
    streamed_lines,  ///< A line transpose, or a grid of whole lines, to a target past the cache.
    interleave,
    shuffle,
    permutation,
    wide_cells,    ///< Of a grid whose cells are wide, or are broadcast or reversed along each line.
    narrow_cells,  ///< One at a time, where nothing else suits.
  };

  /// What a pass may use.
  struct Means {
    bool shuffles;
    bool permutes;
    plan::Residence residence;
    plan::Patches patches;
  };

  void plan(plan::Axes axes, Index element_bytes, Means means);
  Method method() const { return method_; }
  /// Whether it moves several elements at a time.
  bool is_fast() const { return method_ != Method::narrow_cells; }
  Index cell_bytes() const { return shape_.cell_bytes; }
  void run(const Movers& movers, std::byte* to, const std::byte* from, Prefetcher& ahead, bool stream) const;

 private:
  Method choose_method(Index element_bytes, Means means);
  bool fills_patches() const;
  Method choose_patches(plan::Patches patches);
  bool plan_transpose(Index long_side);
  void plan_cells(Index long_side);
  bool has_whole_target_lines() const;
  void take_from_outer(plan::Axes& side, int axis);
  void set_grids(const plan::Axes& rows, const plan::Axes& columns);

  std::array<Index, 2> starts_;
  plan::Axes outer_;
  std::array<Grid, 2> grids_;
  GridShape shape_;
  Method method_;
  Interleave interleave_;
  Shuffle shuffle_;
  Permutation permutation_;
  std::array<std::array<Index, most_table_cells>, 4> tables_;
};

class TileMove {
 public:
  /// For tiles of up to this many elements.
  TileMove(const Options& options, Index element_bytes, Index most_elements, Scratch& scratch,
           plan::Residence residence, plan::Patches patches = plan::Patches::vectors);

  /// Operand 0 of `tile` is the target, and 1 the source.
  void plan(const plan::Axes& tile);
  /// What it tells the prefetcher that it did.
  Index work_bytes() const { return work_bytes_; }
  /// Long runs go past the cache if `stream` is set.
  void run(std::byte* to, const std::byte* from, Prefetcher& ahead, bool stream = false) const;

  /// "permutation and transpose"
  friend std::string to_string(const TileMove& move);

 private:
  bool repays_planning(Index elements) const { return elements >= limits_.staging_bytes / 8; }
  void plan_pass(int pass, const plan::Axes& tile);
  bool plan_two_passes(plan::Axes tile);

  const Movers& movers_;
  const plan::TileLimits& limits_;
  MovePass::Means means_;
  Index element_bytes_;
  Index work_bytes_ = 0;
  MovePass* passes_;
  std::byte* between_ = nullptr;  ///< For a tile that takes two passes.
  bool has_two_passes_ = false;
};

/// The tile's axes for a move between two operands.
plan::Axes between(plan::Axes tile, int to, int from);

/// Gives an operand the strides of a buffer without gaps, but for rows that lie `pitch` apart after the
/// first `row_axes`.
void lay_out(plan::Axes& tile, int operand, Index element_bytes, int row_axes, Index pitch);

}  // namespace stridecheck::cpu
