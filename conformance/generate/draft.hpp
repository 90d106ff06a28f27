// Makes valid, dense calls of one op around a given shape. The schedule then makes them awkward.
#pragma once

#include <functional>
#include <map>

#include "stridecheck/conformance/data/random.hpp"
#include "stridecheck/core/case.hpp"
#include "stridecheck/core/pattern/relation.hpp"

namespace stridecheck::conformance {

/// What a scenario, or a backend, needs of a call. The rest is drawn at random.
struct DraftOptions {
  bool broadcast = false;            ///< Let operands differ in shape, where the op allows it.
  std::optional<int> variant = {};   ///< Which of the op's variant_count() forms.
  std::optional<Index> inputs = {};  ///< The length of a list.
  std::optional<int> along = {};     ///< The axis to accumulate along.
  bool every_input = false;          ///< Leave out no optional operand.
  Index tile = 1;                    ///< Extents that a family chooses itself are multiples of this.

  // For dimensions that have names.
  std::map<std::string, Index> symbols = {};
  std::optional<Dims> batch = {};
  std::optional<double> most_elements = {};  ///< In one operand.
  std::span<const Relation> relations = {};
  std::function<void(Attributes&)> pin_attributes = {};  ///< Shapes may follow from them.
};

/// How many forms of an op are different enough that each must be scheduled: the targets of a
/// cast, the pairs of a fused op, the axes of a rank-3 shape or their subsets.
int variant_count(const Op& op, DType dtype);

Step draft(const Op& op, Typing typing, const Dims& shape, const DraftOptions& options, Random& random);

}  // namespace stridecheck::conformance
