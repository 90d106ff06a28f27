#include "stridecheck/impl/cpu/lines/line_engine.hpp"

#include "stridecheck/impl/cpu/engine.hpp"
#include "stridecheck/impl/cpu/kernels.hpp"
#include "stridecheck/impl/cpu/parallel.hpp"

namespace stridecheck::cpu {

std::optional<View> ContiguousLines::stand_in(const View& view, int axis) {
  axis = from_front(axis, view.rank());
  if (view.strides[axis] == 1 || view.shape[axis] == 1 || view.count() == 0) return std::nullopt;
  Dims stored = stored_shape(view.shape, view.strides);
  stored[axis] = view.shape[axis];
  Dims order = memory_order(view.strides);
  order.erase(static_cast<int>(std::ranges::find(order, axis) - order.begin()));
  order.push_back(axis);
  return View{buffers_.emplace_back(allocate(volume(stored) * view.element_bytes())).get(), view.dtype,
              stored, packed_strides(stored, order)};
}

View ContiguousLines::input(const View& view, int axis) {
  std::optional<View> packed = stand_in(view, axis);
  if (!packed) return view;
  copy(*packed, {view.data, view.dtype, packed->shape, view.strides}, options_);
  for (int i = 0; i < view.rank(); ++i) packed->strides[i] *= packed->shape[i] == view.shape[i] ? 1 : 0;
  packed->shape = view.shape;
  return *packed;
}

View ContiguousLines::output(const View& view, int axis) {
  const std::optional<View> packed = stand_in(view, axis);
  return packed ? results_.emplace_back(view, *packed).second : view;
}

View ContiguousLines::updated(const View& view, int axis) {
  const View packed = output(view, axis);
  copy(packed, view, options_);
  return packed;
}

void ContiguousLines::finish() const {
  for (const auto& [view, packed] : results_) copy(view, packed, options_);
}

bool streams_lines(const plan::Lines& lines, int operand, Index line_bytes, Index traffic_bytes,
                   const Options& options) {
  Index alignment = reinterpret_cast<std::intptr_t>(lines.origin[operand]) | line_bytes;
  for (const plan::Axis& axis : lines.outer) alignment |= axis.stride_bytes[operand];
  return alignment % cache_line_bytes == 0 && std::ranges::count(lines.origin, lines.origin[operand]) == 1 &&
         stores_for(traffic_bytes, options) == Stores::streamed;
}

void share_lines(const plan::Lines& lines, Index length, bool stream, Index cost_bytes,
                 const Options& options, FunctionRef<void(Runs)> work) {
  const plan::Axis& inner = lines.outer[0];
  parallel_for(plan::volume(lines.outer), cost_bytes, options, [&](Index first, Index last) {
    work([&](FunctionRef<void(const LineRun&)> kernel) {
      plan::Odometer outer(std::span(lines.outer).subspan(1), first / inner.extent);
      for (Index done = first, skipped = first % inner.extent; done < last; skipped = 0, outer.advance()) {
        LineRun run{lines.origin, inner.stride_bytes, std::min(inner.extent - skipped, last - done), length,
                    stream};
        for (int k = 0; k < plan::max_operands; ++k) run.origin[k] = run.at(k, skipped) + outer.offsets()[k];
        kernel(run);
        done += run.lines;
      }
    });
    if (stream) movers(options.instruction_set).fence();
  });
}

}  // namespace stridecheck::cpu
