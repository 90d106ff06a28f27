#include "stridecheck/impl/plan/access.hpp"

namespace stridecheck::plan {

bool is_read_in_order(const Axes& tile, int operand, Index element_bytes) {
  constexpr Index page_bytes = 4096;
  Run run{element_bytes};
  Index direction = 0;
  for (const Axis& axis : tile) {
    const Index step = axis.stride_bytes[operand];
    if (axis.extent == 1) continue;
    if (step * direction < 0 || !run.extend(axis.extent, step)) break;
    if (run.bytes > cache_line_bytes) direction = step < 0 ? -1 : 1;
  }
  return run.bytes >= page_bytes;
}

Index tile_alignment(std::span<const Axis> axes, const Extents& tile, int operand, const std::byte* origin) {
  auto bits = reinterpret_cast<std::intptr_t>(origin);
  for (int axis = 0; axis < tile.size(); ++axis) {
    if (tile[axis] < axes[axis].extent) bits |= tile[axis] * axes[axis].stride_bytes[operand];
  }
  return bits;
}

bool is_plain_transpose(const Axes& tile, int operand, Index element_bytes) {
  return std::any_of(tile.begin() + 1, tile.end(),
                     [&](const Axis& axis) { return pace(axis, operand) == element_bytes; });
}

Axes whole_tile(Axes axes, const Extents& tile) {
  for (int axis = 0; axis < axes.size(); ++axis) axes[axis].extent = tile[axis];
  return axes;
}

std::string to_string(Route route) {
  constexpr std::array accesses{"direct",  "streamed", "staged", "staged and streamed",
                                "stepped", "constant", "moved"};
  constexpr std::array prefetches{"", "in kernel", "rows ahead", "in move", "next tile"};
  const std::string access = accesses[static_cast<int>(route.access)];
  return route.prefetch == Prefetch::none
             ? access
             : fmt::format("{} (prefetch: {})", access, prefetches[static_cast<int>(route.prefetch)]);
}

}  // namespace stridecheck::plan
