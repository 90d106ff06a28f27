// An op that is not in the table. Its user gives symbolic shapes, and a function that says what the
// results must be:
//
//   swiglu(x: [..., 2*d]) -> (out: [..., d])
//   rope(x: [t, h, d], angle: f32[p, d], position: i64[t] < p) -> (out: [t, h, d])
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "stridecheck/core/call.hpp"

namespace stridecheck {

/// The numbers that one call gives to the symbols.
struct Binding {
  Dims batch;  ///< What `...` stands for.
  std::map<std::string, Index> symbols;
};

/// A product, such as 2*h*d.
struct Term {
  Index factor = 1;
  std::vector<std::string> symbols;

  Index value(const Binding& binding) const;
};

struct OperandPattern {
  std::string name;
  std::optional<DType> dtype;  ///< Otherwise the case's.
  std::vector<Term> terms;
  std::optional<int> batch_position;  ///< How many terms stand before `...`.
  std::optional<Term> limit;          ///< For an index: its values are from 0 to just below this.

  Dims shape(const Binding& binding) const;
  /// The axis that holds a term, in an operand of this rank.
  int axis_of(int term, int rank) const {
    return batch_position && term >= *batch_position ? term + rank - static_cast<int>(terms.size()) : term;
  }
};

/// For each element of one output, in row-major order. A NaN among the errors accepts anything.
struct Answers {
  std::vector<double> values;
  std::vector<double> tight_errors;
  std::vector<double> sound_errors;
};

using Oracle = std::function<void(const Call& call, std::size_t output, Answers& answers)>;

struct CustomOp {
  std::string name;
  std::string definition;
  std::vector<OperandPattern> operands;  ///< Inputs, then outputs.
  std::size_t input_count = 0;
  Oracle oracle;  ///< Empty in a process that only plans cases.
  Signature signature{};
  Op op{};

  std::span<const OperandPattern> outputs() const { return std::span(operands).subspan(input_count); }
  /// Each once.
  std::vector<std::string> symbols() const;
  const OperandPattern* find(std::string_view operand) const;

  /// Throws InputError if the inputs' shapes do not fit.
  Binding bind(std::span<const Dims> input_shapes) const;
  Binding bind(const Call& call) const;
  /// Every operand's dtype, and the shapes of the outputs after the first.
  void check(const Call& call) const;
};

/// Makes the op known to this process, in the place of any earlier one of its name.
const Op& define_op(std::string_view definition, Oracle oracle = {});

/// The table's ops, then the custom ones.
std::vector<const Op*> all_ops();

}  // namespace stridecheck
