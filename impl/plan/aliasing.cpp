#include "stridecheck/impl/plan/aliasing.hpp"

#include "stridecheck/core/overlap.hpp"
#include "stridecheck/impl/plan/boxes.hpp"
#include "stridecheck/impl/plan/loop_nest.hpp"

namespace stridecheck::plan {
namespace {

/// Whether each output element is made from the input element at its own address.
bool is_in_place(const Call& call, std::size_t input) {
  // These read a whole row before they write any of it.
  if (call.op->family() == Family::softmax || call.op->family() == Family::norm) {
    return input == 0 && same_elements(call.inputs.front(), call.out);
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
  if (view.data == call.out.data && is_in_place(call, input)) return false;
  return overlap(view, call.out) != Overlap::no;
}

}  // namespace stridecheck::plan
