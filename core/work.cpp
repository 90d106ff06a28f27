#include "stridecheck/core/work.hpp"

namespace stridecheck {

double element_operations(const Call& call) {
  const auto results = static_cast<double>(call.out.count());
  if (call.op->custom != nullptr) return std::max(results, static_cast<double>(call.inputs.front().count()));
  if (!accumulates(*call.op)) return results;
  const View& first = call.inputs.front();
  return call.op->family() == Family::product ? results * static_cast<double>(first.shape.back())
                                              : static_cast<double>(first.count());
}

Index stored_bytes(const View& view) {
  const Index elements = volume(stored_shape(view.shape, view.strides));
  return std::min(elements, reach_of(view.shape, view.strides).size()) * view.element_bytes();
}

double moved_bytes(const Call& call) {
  double bytes = static_cast<double>(stored_bytes(call.out)) * (reads_out(*call.op, call.attributes) ? 2 : 1);
  for (const std::span<const View> views : {call.inputs, call.more_outputs}) {
    for (const View& view : views) bytes += static_cast<double>(stored_bytes(view));
  }
  return bytes;
}

}  // namespace stridecheck
