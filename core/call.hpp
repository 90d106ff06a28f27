#pragma once

#include <span>
#include <string>

#include "stridecheck/core/op_table.hpp"
#include "stridecheck/core/view.hpp"

namespace stridecheck {

/// One op on tensors in memory. It borrows `inputs` and `more_outputs`.
struct Call {
  Call(OpId id, const View& output, std::span<const View> operands = {})
      : Call(op_of(id), output, operands) {}
  Call(const Op& of, const View& output, std::span<const View> operands = {})
      : op(&of), out(output), inputs(operands), attributes(default_attributes(of)) {}

  const Op* op;
  View out;
  std::span<const View> inputs;  ///< Those that are present, in the table's order.
  Attributes attributes;
  unsigned omitted = 0;                ///< Bit i is set when the table's optional input i is absent.
  std::span<const View> more_outputs;  ///< After `out`. Only a custom op has any.

  DType dtype() const { return operand(op->typed_operand).dtype; }

  std::size_t output_count() const { return 1 + more_outputs.size(); }
  const View& output(std::size_t i) const { return i == 0 ? out : more_outputs[i - 1]; }
  /// Inputs, then outputs.
  const View& operand(std::size_t i) const {
    return i < inputs.size() ? inputs[i] : output(i - inputs.size());
  }

  /// The table's entry for inputs[position].
  const InputSpec& input_spec(std::size_t position) const;
  /// "b" or "xs[2]"
  std::string input_name(std::size_t position) const;
  /// Null when the input is absent.
  const View* find_input(std::string_view name) const;
};

std::string_view output_name(const Op& op, std::size_t output);
bool is_output_name(const Op& op, std::string_view name);

/// Call::omitted for inputs of these names, which must be the op's own, complete and in order.
unsigned omitted_inputs(const Op& op, std::span<const std::string_view> names);

}  // namespace stridecheck
