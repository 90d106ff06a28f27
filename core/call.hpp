#pragma once

#include <span>
#include <string>

#include "stridecheck/core/op_table.hpp"
#include "stridecheck/core/view.hpp"

namespace stridecheck {

inline constexpr std::size_t most_optional_operands = 64;

/// One op on tensors in memory. It borrows `inputs` and `more_outputs`.
struct Call {
  /// What the signature says of one operand.
  struct Entry {
    const OperandSpec* spec;
    Index item;  ///< Its place in its list, or 0.
  };

  Call(OpId id, const View& output, std::span<const View> operands = {})
      : Call(op_of(id), output, operands) {}
  Call(const Op& of, const View& output, std::span<const View> operands = {})
      : op(&of), out(output), inputs(operands), attributes(default_attributes(of)) {}

  const Op* op;
  View out;                      ///< The first output.
  std::span<const View> inputs;  ///< Those that are present, in the signature's order.
  Attributes attributes;
  std::uint64_t omitted = 0;  ///< Bit i is set when the signature's i-th optional operand is absent.
  std::span<const View> more_outputs;

  DType dtype() const {
    const std::size_t typed = op->signature->typed_operand;
    return operand(typed == 0 ? 0 : position_of(op->signature->operand(typed))).dtype;
  }
  /// Empty where no operand that is present has the second dtype.
  std::optional<DType> second_dtype() const;
  Typing typing() const { return {dtype(), second_dtype().value_or(dtype())}; }

  std::size_t output_count() const { return 1 + more_outputs.size(); }
  const View& output(std::size_t i) const { return i == 0 ? out : more_outputs[i - 1]; }
  bool writes_nothing() const {
    return out.count() == 0 &&
           std::ranges::all_of(more_outputs, [](const View& view) { return view.count() == 0; });
  }

  /// Inputs, then outputs.
  std::size_t operand_count() const { return inputs.size() + output_count(); }
  const View& operand(std::size_t i) const {
    return i < inputs.size() ? inputs[i] : output(i - inputs.size());
  }

  Index list_length() const;
  Entry entry(std::size_t operand) const;
  const OperandSpec& spec(std::size_t operand) const { return *entry(operand).spec; }
  /// "b" or "xs[2]"
  std::string operand_name(std::size_t operand) const;
  /// Null when the input is absent.
  const View* find_input(std::string_view name) const;

 private:
  std::size_t position_of(const OperandSpec& wanted) const;
};

/// Call::omitted for operands of these names, inputs first. They must be the op's own, complete and in order.
std::uint64_t omitted_operands(const Op& op, std::span<const std::string_view> names);

}  // namespace stridecheck
