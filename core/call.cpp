#include "stridecheck/core/call.hpp"

#include "stridecheck/core/custom_op.hpp"

namespace stridecheck {

const InputSpec& Call::input_spec(std::size_t position) const {
  const auto& specs = op->signature->inputs;
  for (int slot = 0; slot < specs.size(); ++slot) {
    if ((omitted >> slot & 1U) == 0 && position-- == 0) return specs[slot];
  }
  return specs.back();
}

std::string Call::input_name(std::size_t position) const {
  const InputSpec& spec = input_spec(position);
  return spec.arity == Arity::many ? fmt::format("{}[{}]", spec.name, position) : std::string(spec.name);
}

const View* Call::find_input(std::string_view name) const {
  for (std::size_t position = 0; position < inputs.size(); ++position) {
    if (input_spec(position).name == name) return &inputs[position];
  }
  return nullptr;
}

std::string_view output_name(const Op& op, std::size_t output) {
  return op.custom != nullptr ? std::string_view(op.custom->outputs()[output].name) : "out";
}

bool is_output_name(const Op& op, std::string_view name) {
  return op.custom != nullptr ? std::ranges::count(op.custom->outputs(), name, &OperandPattern::name) > 0
                              : name == "out";
}

unsigned omitted_inputs(const Op& op, std::span<const std::string_view> names) {
  unsigned omitted = 0;
  std::size_t next = 0;
  const auto& specs = op.signature->inputs;
  for (int slot = 0; slot < specs.size(); ++slot) {
    const InputSpec& spec = specs[slot];
    const std::size_t first = next;
    while (next < names.size() && names[next] == spec.name) ++next;
    if (next > first + 1 && spec.arity != Arity::many) refuse("{}: {} is given twice", op.name, spec.name);
    if (next > first) continue;
    if (spec.arity == Arity::one) refuse("{}: operand {} is missing", op.name, spec.name);
    if (spec.arity == Arity::optional) omitted |= 1U << slot;
  }
  if (next < names.size()) refuse("{}: did not expect an operand named {} there", op.name, names[next]);
  return omitted;
}

}  // namespace stridecheck
