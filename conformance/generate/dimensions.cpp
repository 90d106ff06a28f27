#include "stridecheck/conformance/generate/dimensions.hpp"

#include "stridecheck/conformance/generate/families/family.hpp"
#include "stridecheck/core/pattern/shape_pattern.hpp"
#include "stridecheck/core/validate.hpp"

namespace stridecheck::conformance {
namespace {

/// Drops one axis from a list of axes, and renumbers the others.
Dims renumbered(const Dims& axes, int dropped, int rank) {
  Dims kept;
  for (const Index entry : axes) {
    const int axis = from_front(entry, rank);
    if (axis != dropped) kept.push_back(axis > dropped ? axis - 1 : axis);
  }
  return kept;
}

void renumber_attributes(Step& step, int dropped, int rank) {
  Attributes& attributes = step.attributes;
  if (step.op->family() == Family::binary) {
    if (attributes.axis > dropped) --attributes.axis;
  } else if (step.op->has(attribute::axis)) {
    const int axis = from_front(attributes.axis, rank);
    if (attributes.axis >= 0 ? axis > dropped : axis < dropped) {
      attributes.axis += attributes.axis >= 0 ? -1 : 1;
    }
  }
  attributes.order = renumbered(attributes.order, dropped, rank);
  if (attributes.axes) attributes.axes = renumbered(*attributes.axes, dropped, rank);
  if (!attributes.repeats.empty()) attributes.repeats.erase(dropped);
}

bool follows_from_inputs(const Step& step, const Operand& operand) {
  return operand.spec->access == Access::out && !step.op->signature->broadcasts_to_out;
}

}  // namespace

std::vector<Dimension> dimensions_of(const Step& step) {
  Dimensions dimensions{step};
  rules_of(*step.op).link(dimensions);
  return std::move(dimensions.all);
}

void change_shape(Operand& operand, const Dims& shape) {
  const Operand old = operand;
  operand.shape = shape;
  if (shape == old.shape) return;
  operand.strides = row_major_strides(shape);
  if (old.strides == row_major_strides(old.shape) || shape.size() != old.shape.size()) return;
  const Dims order = memory_order(old.strides);
  Index old_tight = 1;
  Index tight = 1;
  for (int i = order.size() - 1; i >= 0; --i) {
    const int axis = static_cast<int>(order[i]);
    const Index size = std::abs(old.strides[axis]);
    if (size == 0 || (old.shape[axis] <= 1 && shape[axis] <= 1 && size != old_tight)) {
      operand.strides[axis] = old.strides[axis];
      continue;
    }
    const Index stride = size >= old_tight ? tight + size - old_tight : std::min(size, tight);
    operand.strides[axis] = old.strides[axis] < 0 ? -stride : stride;
    old_tight = size * std::max<Index>(old.shape[axis], 1);
    tight = stride * std::max<Index>(shape[axis], 1);
  }
}

std::optional<Step> refitted(Step step) {
  try {
    rules_of(*step.op).refit(step);
    for (std::size_t i = 0; i < step.outputs.size(); ++i) {
      Operand& out = step.outputs[i];
      if (out.spec->type == TypeOf::target) out.dtype = step.attributes.to;
      if (follows_from_inputs(step, out)) change_shape(out, infer_shape(*BoundCall(step), i));
    }
    validate_layouts(*BoundCall(step));
    return step;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

bool resize_axes(Step& step, const Dimension& dimension, Index extent) {
  for (const Dimension::Use& use : dimension.uses) {
    Operand& operand = step.operand(use.operand);
    if (use.repeats || follows_from_inputs(step, operand)) continue;
    Dims shape = operand.shape;
    shape[use.axis] = extent;
    change_shape(operand, shape);
  }
  return true;
}

std::optional<Step> resized(Step step, const Dimension& dimension, Index extent) {
  if (!rules_of(*step.op).resize(step, dimension, extent)) return std::nullopt;
  return refitted(std::move(step));
}

std::optional<Step> with_leading_axis(Step step) {
  const int rank = step.main().shape.size();
  for (std::size_t i = 0; i < step.operand_count(); ++i) {
    Operand& operand = step.operand(i);
    const OperandPattern* pattern = operand.spec->pattern;
    if (pattern != nullptr ? pattern->batch_position != 0 : operand.spec->role != Role::data) continue;
    if (operand.shape.size() == max_rank) return std::nullopt;
    operand.strides.insert(0, operand.shape.empty() ? 1 : operand.shape[0] * operand.strides[0]);
    operand.shape.insert(0, 1);
  }
  Attributes& attributes = step.attributes;
  if (attributes.axis >= 0) ++attributes.axis;
  for (Dims* axes : {&attributes.order, attributes.axes ? &*attributes.axes : nullptr}) {
    for (int i = 0; axes != nullptr && i < axes->size(); ++i) (*axes)[i] = from_front((*axes)[i], rank) + 1;
  }
  if (step.op->has(attribute::order)) attributes.order.insert(0, 0);
  if (step.op->has(attribute::repeats)) attributes.repeats.insert(0, 1);
  // Its second axis would no longer be the channels.
  return step.op->has(attribute::groups) || step.main().shape.size() == rank ? std::nullopt
                                                                             : refitted(std::move(step));
}

std::optional<Step> without(Step step, const Dimension& dimension) {
  std::optional<Step> thin = resized(std::move(step), dimension, 1);
  if (!thin || dimension.uses.empty()) return std::nullopt;
  const Dimension::Use& model = is_elementwise(*thin->op) ? dimension.uses.back() : dimension.uses.front();
  renumber_attributes(*thin, model.axis, thin->operand(model.operand).shape.size());
  for (const Dimension::Use& use : dimension.uses) {
    Operand& operand = thin->operand(use.operand);
    if (use.axis >= operand.shape.size()) return std::nullopt;
    operand.shape.erase(use.axis);
    operand.strides.erase(use.axis);
  }
  if (thin->attributes.axes && thin->attributes.axes->empty()) return std::nullopt;
  return refitted(std::move(*thin));
}

}  // namespace stridecheck::conformance
