#pragma once

#include <span>
#include <string>

#include "stridecheck/core/op_table.hpp"
#include "stridecheck/core/view.hpp"

namespace stridecheck {

/// One op on tensors in memory. It borrows `inputs`.
struct Call {
  Call(OpId id, const View& output, std::span<const View> operands = {})
      : op(&op_of(id)), out(output), inputs(operands), attributes(default_attributes(*op)) {}

  const Op* op;
  View out;
  std::span<const View> inputs;  ///< Those that are present, in the table's order.
  Attributes attributes;
  unsigned omitted = 0;  ///< Bit i is set when the table's optional input i is absent.

  DType dtype() const { return inputs.empty() ? out.dtype : inputs.front().dtype; }

  /// The table's entry for inputs[position].
  const InputSpec& input_spec(std::size_t position) const;
  /// "b" or "xs[2]"
  std::string input_name(std::size_t position) const;
  /// Null when the input is absent.
  const View* find_input(std::string_view name) const;
};

/// Call::omitted for inputs of these names, which must be the op's own, complete and in order.
unsigned omitted_inputs(const Op& op, std::span<const std::string_view> names);

}  // namespace stridecheck
