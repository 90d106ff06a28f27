// The axes of a reduction, softmax or norm fall into `terms`, along which elements are combined, and
// `lanes`, which tell the rows apart.
#pragma once

#include "stridecheck/impl/plan/loop_nest.hpp"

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

}  // namespace stridecheck::plan
