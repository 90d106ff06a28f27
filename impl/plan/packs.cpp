#include "stridecheck/impl/plan/packs.hpp"

namespace stridecheck::plan {
namespace {

bool starts_vectors(const LoopNest& nest, int k, Index width) {
  const Index bytes = width * nest.element_bytes[k];
  return nest.axes[0].stride_bytes[k] == nest.element_bytes[k] && is_aligned(nest.origin[k], bytes) &&
         keeps_alignment(std::span(nest.axes).subspan(1), k, bytes);
}

}  // namespace

bool keeps_alignment(std::span<const Axis> axes, int operand, Index bytes) {
  return std::ranges::all_of(axes, [&](const Axis& axis) { return axis.stride_bytes[operand] % bytes == 0; });
}

Packs cut_into_packs(const LoopNest& nest, std::span<const Axis> outer, std::optional<int> coalesced) {
  const int width = pack_width(nest);
  const Axis& run = nest.axes[0];
  Packs packs{nest.axes, run.stride_bytes};
  Axis& cut = packs.axes[0];
  cut.extent = divide_up(run.extent, width);
  for (int k = 0; k < nest.operands; ++k) {
    packs.vector[k] =
        starts_vectors(nest, k, width) && keeps_alignment(outer, k, width * nest.element_bytes[k]);
  }
  if (coalesced && !packs.vector[*coalesced]) {
    packs.vector = {};
    for (Index& step : packs.step_bytes) step *= cut.extent;
    packs.first_late = run.extent % cut.extent;
    packs.late_count = static_cast<int>(run.extent / cut.extent);
    packs.early_count = packs.late_count + 1;
  } else {
    for (Index& stride : cut.stride_bytes) stride *= std::min<Index>(width, run.extent);
    packs.first_late = cut.extent - 1;
    packs.early_count = width;
    packs.late_count = static_cast<int>(run.extent - packs.first_late * width);
  }
  return packs;
}

void widen_elements(LoopNest& nest) {
  while (nest.element_bytes[0] < 8 && nest.axes[0].extent % 2 == 0 && starts_vectors(nest, 0, 2) &&
         starts_vectors(nest, 1, 2)) {
    nest.axes[0].extent /= 2;
    for (const int k : {0, 1}) nest.axes[0].stride_bytes[k] = nest.element_bytes[k] *= 2;
    simplify(nest);
  }
}

}  // namespace stridecheck::plan
