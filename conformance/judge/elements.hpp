#pragma once

#include "stridecheck/reference/indexing.hpp"

namespace stridecheck::conformance {

/// Calls visit(address, row-major position) for each element that a view stores, in memory order.
/// Along an axis of stride 0 that is the first only. Parts divide the rows.
template <class Visit>
void for_each_stored(const View& view, Visit visit, reference::Part part = {}) {
  if (view.count() == 0) return;
  const Dims stored = stored_shape(view.shape, view.strides);
  const Dims dense = row_major_strides(view.shape);
  Dims shape;
  Dims strides;
  Dims weights;
  for (const Index entry : memory_order(view.strides)) {
    const int axis = static_cast<int>(entry);
    if (stored[axis] == 1) continue;
    shape.push_back(stored[axis]);
    strides.push_back(view.strides[axis] * view.element_bytes());
    weights.push_back(dense[axis]);
  }
  if (shape.empty()) {
    if (part.number == 0) visit(view.bytes(), Index{0});
    return;
  }
  const Index length = std::exchange(shape.back(), 1);
  const Index stride = strides.back();
  const Index weight = weights.back();
  reference::for_each_index(shape, part, [&](Index, const Dims& index) {
    std::byte* const start = view.bytes() + reference::offset_of(strides, index);
    const Index position = reference::offset_of(weights, index);
    for (Index i = 0; i < length; ++i) visit(start + i * stride, position + i * weight);
  });
}

}  // namespace stridecheck::conformance
