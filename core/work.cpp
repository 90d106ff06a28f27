#include "stridecheck/core/work.hpp"

namespace stridecheck {

double element_operations(const Call& call) { return static_cast<double>(call.out.count()); }

Index stored_bytes(const View& view) {
  const Index elements = volume(stored_shape(view.shape, view.strides));
  return std::min(elements, reach_of(view.shape, view.strides).size()) * view.element_bytes();
}

double moved_bytes(const Call& call) {
  double bytes = static_cast<double>(stored_bytes(call.out)) * (reads_out(*call.op, call.attributes) ? 2 : 1);
  for (const View& input : call.inputs) bytes += static_cast<double>(stored_bytes(input));
  return bytes;
}

}  // namespace stridecheck
