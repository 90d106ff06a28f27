#include "stridecheck/impl/plan/lines.hpp"

namespace stridecheck::plan {
namespace {

void tidy(Axes& outer) {
  sort_by_pace(outer, 0);
  merge_neighbours(outer);
  if (outer.empty()) outer.push_back({});
}

}  // namespace

Lines lines_of(std::span<const View> views, int axis) {
  Lines lines;
  for (std::size_t k = 0; k < views.size(); ++k) lines.origin[k] = views[k].bytes();
  for (int i = views[0].rank() - 1; i >= 0; --i) {
    Axis loop{views[0].shape[i]};
    for (std::size_t k = 0; k < views.size(); ++k)
      loop.stride_bytes[k] = stride_bytes(views[k], i - views[0].rank() + views[k].rank());
    if (i == axis) {
      lines.step_bytes = loop.stride_bytes;
    } else {
      lines.outer.push_back(loop);
    }
  }
  tidy(lines.outer);
  return lines;
}

Lines groups_of(const View& x, const View& out, const View& scale, Index group) {
  Lines lines = lines_of(std::array{x, out, scale}, x.rank() - 1);
  const PerOperand& step = lines.step_bytes;
  lines.outer.insert(0, {scale.shape.back(), {step[0] * group, step[1] * group, step[2]}});
  tidy(lines.outer);
  return lines;
}

}  // namespace stridecheck::plan
