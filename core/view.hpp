#pragma once

#include <cstddef>
#include <cstdlib>

#include "stridecheck/core/dims.hpp"
#include "stridecheck/core/dtype.hpp"

namespace stridecheck {

/// A tensor that owns nothing. Strides may be zero or negative, and extents may be zero.
struct View {
  void* data = nullptr;  ///< Element zero, which need not be the lowest address.
  DType dtype = DType::f32;
  Dims shape;
  Dims strides;  ///< In elements.

  int rank() const { return shape.size(); }
  Index count() const { return volume(shape); }
  Index element_bytes() const { return bytes_of(dtype); }
  std::byte* bytes() const { return static_cast<std::byte*>(data); }
};

inline View dense_view(void* data, DType dtype, const Dims& shape) {
  return {data, dtype, shape, row_major_strides(shape)};
}

/// The axes from the largest stride to the smallest.
inline Dims memory_order(const Dims& strides) {
  Dims order;
  for (int axis = 0; axis < strides.size(); ++axis) order.push_back(axis);
  order.sort([&](Index a, Index b) {
    return std::abs(strides[static_cast<int>(a)]) > std::abs(strides[static_cast<int>(b)]);
  });
  return order;
}

/// Strides without gaps, for axes that lie in memory in this order, slowest first.
inline Dims packed_strides(const Dims& shape, const Dims& order) {
  Dims strides = shape;
  Index stride = 1;
  for (int i = order.size() - 1; i >= 0; --i) {
    const int axis = static_cast<int>(order[i]);
    strides[axis] = stride;
    stride *= std::max<Index>(shape[axis], 1);
  }
  return strides;
}

/// A view of `data` without gaps, with the shape of `model` and its order of axes in memory.
inline View packed_like(const View& model, void* data) {
  return {data, model.dtype, model.shape, packed_strides(model.shape, memory_order(model.strides))};
}

/// `count` steps along `axis`, from `first`.
inline View slice(View view, int axis, Index first, Index count) {
  view.data = view.bytes() + first * view.strides[axis] * view.element_bytes();
  view.shape[axis] = count;
  return view;
}

/// The shape with every axis of stride 0 cut to one step: the part of a view that holds data.
inline Dims stored_shape(const Dims& shape, const Dims& strides) {
  Dims stored = shape;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (strides[axis] == 0) stored[axis] = std::min<Index>(shape[axis], 1);
  }
  return stored;
}

/// The elements that a layout spans, counted from element zero: [first, last).
struct Reach {
  Index first = 0;
  Index last = 0;

  Index size() const { return last - first; }
};

inline Reach reach_of(const Dims& shape, const Dims& strides) {
  if (volume(shape) == 0) return {};
  Reach reach{0, 1};
  for (int axis = 0; axis < shape.size(); ++axis) {
    const Index distance = (shape[axis] - 1) * strides[axis];
    (distance < 0 ? reach.first : reach.last) += distance;
  }
  return reach;
}

}  // namespace stridecheck
