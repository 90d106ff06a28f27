// Plans an op that works along rows: a reduction, softmax or norm.
//
// The axes fall into `terms`, along which elements are combined, and `lanes`, which tell the rows
// apart. A tile is a block of each. Vectors run along the terms or across the lanes, whichever is
// contiguous. Nothing here depends on the number of threads, and so no result does.
#pragma once

#include "stridecheck/impl/plan/tiling.hpp"

namespace stridecheck::plan {

namespace operand {
inline constexpr int out = 0;
inline constexpr int x = 1;
inline constexpr int weight = 2;
inline constexpr int bias = 3;
}  // namespace operand

struct RowNest {
  std::array<std::byte*, max_operands> origin{};  ///< Null for an operand that is absent.
  Index element_bytes = 0;
  Axes lanes;
  Axes terms;
  /// The operand whose layout the vectors follow: x for a reduction, and otherwise out.
  int lead = operand::out;
};

/// For a valid reduction, softmax or norm.
RowNest row_nest_of(const Call& call);

/// The inner axes are cut into blocks. The others are stepped through.
struct Side {
  Axes axes;
  int inner_axes = 1;
  Index block = 1;

  std::span<const Axis> inner() const { return std::span(axes).first(inner_axes); }
  std::span<const Axis> outer() const { return std::span(axes).subspan(inner_axes); }
  Index blocks() const { return divide_up(volume(inner()), block) * volume(outer()); }
};

inline constexpr Index max_block_lanes = 1024;

struct RowTiling {
  std::array<std::byte*, max_operands> origin{};
  Index element_bytes = 0;
  Side lanes;
  Side terms;
  bool along_terms = true;
  /// Where lanes are few, the blocks of terms are shared out in this many parts.
  Index segments = 1;
};

enum class LaneOrder : std::uint8_t { any, kept };

/// For a nest that is not empty. A weight or bias that differs between lanes must be contiguous along
/// the terms.
RowTiling plan_rows(const RowNest& nest, const TileLimits& limits, LaneOrder order = LaneOrder::any);

std::string to_string(const RowTiling& tiling);

}  // namespace stridecheck::plan
