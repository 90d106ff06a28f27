// Makes valid, dense calls of one op around a given shape. The schedule then makes them awkward.
#pragma once

#include <map>

#include "stridecheck/conformance/generate/random.hpp"
#include "stridecheck/core/case.hpp"

namespace stridecheck::conformance {

/// What a scenario needs of a call. The rest is drawn at random.
struct Wishes {
  bool broadcast = false;                     ///< Let operands differ in shape, where the op allows it.
  std::optional<int> variant = {};            ///< Which of the op's variant_count() forms.
  std::optional<Index> inputs = {};           ///< For an op that takes a list.
  std::optional<int> along = {};              ///< The axis to accumulate along.
  bool every_input = false;                   ///< Leave out no optional input.
  Index tile = 1;                             ///< The pieces of a cat are multiples of this.
  std::map<std::string, Index> symbols = {};  ///< Of a custom op.
};

/// How many forms of an op are different enough that each must be scheduled: the targets of a
/// cast, the pairs of a fused op, the axes of a rank-3 shape or their subsets.
int variant_count(const Op& op, DType dtype);

/// A dense one.
inline void add_input(Step& step, std::string_view name, const Dims& shape) {
  step.inputs.push_back(dense_operand(name, step.dtype, shape));
}

/// The same axis, counted from either end.
inline Index spelled(Index axis, int rank, Random& random) { return random.one_in(3) ? axis - rank : axis; }

Step draft(const Op& op, DType dtype, const Dims& shape, const Wishes& wishes, Random& random);

}  // namespace stridecheck::conformance
