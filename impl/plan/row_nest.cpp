#include "stridecheck/impl/plan/row_nest.hpp"

#include "stridecheck/core/row_axes.hpp"

namespace stridecheck::plan {

RowNest row_nest_of(const Call& call) {
  const View& x = call.inputs.front();
  const std::array views{&call.out, &x, call.find_input("weight"), call.find_input("bias")};
  const bool grouped = call.op->id == OpId::group_norm;
  const RowAxes row_axes(*call.op, call.attributes, x.rank());
  RowNest nest{.element_bytes = x.element_bytes(), .lanes = {}, .terms = {}};
  if (call.op->family() == Family::reduction) nest.lead = operand::x;
  for (int k = 0; k < max_operands; ++k) nest.origin[k] = views[k] != nullptr ? views[k]->bytes() : nullptr;
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    Axis loop{x.shape[axis]};
    for (int k = 0; k < max_operands; ++k) {
      if (views[k] == nullptr) continue;
      const bool per_channel = grouped && k >= operand::weight;
      loop.stride_bytes[k] =
          stride_bytes(*views[k], per_channel ? axis - 1 : axis - x.rank() + views[k]->rank());
    }
    if (grouped && axis == 1) {
      loop.extent /= call.attributes.groups;
      Axis groups{call.attributes.groups, loop.stride_bytes};
      for (Index& stride : groups.stride_bytes) stride *= loop.extent;
      nest.lanes.push_back(groups);
    }
    (row_axes.has(axis) ? nest.terms : nest.lanes).push_back(loop);
  }
  return nest;
}

}  // namespace stridecheck::plan
