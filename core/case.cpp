#include "stridecheck/core/case.hpp"

#include "stridecheck/core/custom_op.hpp"
#include "stridecheck/core/validate.hpp"

namespace stridecheck {

Operand dense_operand(std::string_view name, DType dtype, const Dims& shape) {
  return {name, dtype, shape, row_major_strides(shape), 0, {}, name == "out"};
}

bool is_dense(const Operand& operand) {
  const Dims dense = row_major_strides(operand.shape);
  for (int axis = 0; axis < dense.size(); ++axis) {
    if (operand.shape[axis] > 1 && operand.strides[axis] != dense[axis]) return false;
  }
  return true;
}

bool shares_storage(const Step& step, std::size_t operand) {
  const std::string& storage = step.operand(operand).storage;
  for (std::size_t other = 0; !storage.empty() && other < step.operand_count(); ++other) {
    if (other != operand && step.operand(other).storage == storage) return true;
  }
  return false;
}

DType usual_dtype(const Step& step, std::string_view operand) {
  if (step.op->custom != nullptr) return step.op->custom->find(operand)->dtype.value_or(step.dtype);
  return operand == "out" ? result_dtype(*step.op, step.dtype, step.attributes) : step.dtype;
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
    : call_(*step.op, dense_view(nullptr, step.dtype, {})) {
  std::vector<std::string_view> names;
  for (std::size_t i = 0; i < step.operand_count(); ++i) {
    views_.push_back(step.operand(i).view_at(addresses.empty() ? nullptr : addresses[i]));
    if (i < step.inputs.size()) names.push_back(step.inputs[i].name);
  }
  call_.inputs = std::span(views_).first(step.inputs.size());
  if (!step.outputs.empty()) {
    call_.out = views_[step.inputs.size()];
    call_.more_outputs = std::span(views_).subspan(step.inputs.size() + 1);
  }
  call_.attributes = step.attributes;
  call_.omitted = omitted_inputs(*step.op, names);
}

void add_dense_output(Step& step) {
  const CustomOp* custom = step.op->custom;
  if (custom == nullptr) {
    const Dims shape = infer_shape(*BoundCall(step));
    step.outputs.push_back(dense_operand("out", usual_dtype(step, "out"), shape));
    return;
  }
  const Binding binding = custom->bind(*BoundCall(step));
  for (const OperandPattern& pattern : custom->outputs()) {
    if (std::ranges::count(step.outputs, pattern.name, &Operand::name) > 0) continue;
    const Dims shape = pattern.shape(binding);
    if (const char* fault = shape_fault(shape)) {
      refuse("{}: {} of shape {} {}", custom->name, pattern.name, to_string(shape), fault);
    }
    step.outputs.push_back(dense_operand(pattern.name, usual_dtype(step, pattern.name), shape));
    step.outputs.back().is_output = true;
  }
  std::ranges::sort(step.outputs, {}, [&](const Operand& output) { return custom->find(output.name); });
}

}  // namespace stridecheck
