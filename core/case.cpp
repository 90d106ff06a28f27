#include "stridecheck/core/case.hpp"

#include "stridecheck/core/validate.hpp"

namespace stridecheck {

Operand dense_operand(std::string_view name, DType dtype, const Dims& shape) {
  return {name, dtype, shape, row_major_strides(shape), 0, {}};
}

bool are_aliases(const Operand& a, const Operand& b) {
  return !a.storage.empty() && a.storage == b.storage && a.dtype == b.dtype && a.shape == b.shape &&
         a.strides == b.strides && a.offset == b.offset;
}

std::string Step::operand_name(std::size_t i) const {
  const std::string_view name = operand(i).name;
  const bool listed = i < inputs.size() && op->signature->inputs.back().arity == Arity::many;
  return listed ? fmt::format("{}[{}]", name, i) : std::string(name);
}

BoundCall::BoundCall(const Step& step, std::span<void* const> addresses)
    : call_(step.op->id, dense_view(nullptr, step.dtype, {})) {
  const auto view_of = [&](std::size_t i) {
    return step.operand(i).view_at(addresses.empty() ? nullptr : addresses[i]);
  };
  std::vector<std::string_view> names;
  for (std::size_t i = 0; i < step.inputs.size(); ++i) {
    inputs_.push_back(view_of(i));
    names.push_back(step.inputs[i].name);
  }
  if (!step.outputs.empty()) call_.out = view_of(step.inputs.size());
  call_.inputs = inputs_;
  call_.attributes = step.attributes;
  call_.omitted = omitted_inputs(*step.op, names);
}

void add_dense_output(Step& step) {
  const Dims shape = infer_shape(*BoundCall(step));
  step.outputs.push_back(dense_operand("out", result_dtype(*step.op, step.dtype, step.attributes), shape));
}

}  // namespace stridecheck
