#include "stridecheck/impl/plan/aliasing.hpp"

#include "stridecheck/core/overlap.hpp"
#include "stridecheck/impl/plan/boxes.hpp"
#include "stridecheck/impl/plan/loop_nest.hpp"

namespace stridecheck::plan {
namespace {

/// Whether each output element is made from the input element at its own address.
bool is_in_place(const Call& call, std::size_t input, std::size_t output) {
  // These read a whole row before they write any of it.
  if (call.op->signature->outputs[output].over == call.spec(input).name) {
    return same_elements(call.inputs[input], call.output(output));
  }
  if (call.op->id == OpId::reshape) {
    return same_elements(with_merged_axes(call.inputs.front()), with_merged_axes(call.out));
  }
  if (!is_elementwise(*call.op) && call.op->id != OpId::permute) return false;
  const LoopNest nest = nest_of(call);
  const std::size_t k = input + 1;
  return nest.origin[k] == nest.origin[0] && nest.element_bytes[k] == nest.element_bytes[0] &&
         std::ranges::all_of(nest.axes,
                             [k](const Axis& axis) { return axis.stride_bytes[k] == axis.stride_bytes[0]; });
}

}  // namespace

bool is_overwritten(const Call& call, std::size_t input) {
  const View& view = call.inputs[input];
  for (std::size_t i = 0; i < call.output_count(); ++i) {
    const View& out = call.output(i);
    if (!(view.data == out.data && is_in_place(call, input, i)) && overlap(view, out) != Overlap::no)
      return true;
  }
  return false;
}

Call without_overwritten_inputs(const Call& call, std::vector<View>& inputs,
                                FunctionRef<View(const View&)> duplicate) {
  if (call.output_count() > 1 && overlap(call.out, call.output(1)) == Overlap::yes) {
    refuse("{}: {} overlaps out", call.op->name, call.operand_name(call.inputs.size() + 1));
  }
  Call safe = call;
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    if (!is_overwritten(call, i)) continue;
    if (inputs.empty()) inputs.assign(call.inputs.begin(), call.inputs.end());
    safe.inputs = inputs;
    View& view = inputs[i];
    const View copy =
        duplicate({view.data, view.dtype, stored_shape(view.shape, view.strides), view.strides});
    view.data = copy.data;
    for (int axis = 0; axis < view.rank(); ++axis) {
      if (view.strides[axis] != 0) view.strides[axis] = copy.strides[axis];
    }
  }
  return safe;
}

}  // namespace stridecheck::plan
