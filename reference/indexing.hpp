// Addressing by definition: an element lies at the dot product of its index and the strides.
#pragma once

#include "stridecheck/reference/reference.hpp"

namespace stridecheck::reference {

inline Dims index_at(const Dims& shape, Index position) {
  Dims index = shape;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    index[axis] = position % shape[axis];
    position /= shape[axis];
  }
  return index;
}

/// Moves to the next index in row-major order.
inline void advance(Dims& index, const Dims& shape) {
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    if (++index[axis] < shape[axis]) return;
    index[axis] = 0;
  }
}

/// Calls visit(position, index) for this part of `shape`, in row-major order.
template <class Visit>
void for_each_index(const Dims& shape, Part part, Visit visit) {
  const Index first = part.first_of(volume(shape));
  const Index last = part.last_of(volume(shape));
  if (first == last) return;
  Dims index = index_at(shape, first);
  for (Index position = first; position < last; ++position, advance(index, shape)) visit(position, index);
}

inline Index offset_of(const Dims& strides, const Dims& index) {
  Index offset = 0;
  for (int axis = 0; axis < index.size(); ++axis) offset += index[axis] * strides[axis];
  return offset;
}

inline std::byte* address_of(const View& view, const Dims& index) {
  return view.bytes() + offset_of(view.strides, index) * view.element_bytes();
}

inline Bits bits_at(const View& view, const Dims& index) {
  return load_bits(address_of(view, index), view.dtype);
}

inline double float_at(const View& view, const Dims& index) {
  return float_value(view.dtype, bits_at(view, index));
}

/// Of a float or an integer.
inline double number_of(DType dtype, Bits bits) {
  return is_float(dtype) ? float_value(dtype, bits) : static_cast<double>(integer_value(dtype, bits));
}

/// The floats along one axis of a view, from an element on.
inline void read_line(const View& view, const Dims& first, int axis, std::vector<double>& values) {
  const std::byte* const start = address_of(view, first);
  const Index step = view.strides[axis] * view.element_bytes();
  values.resize(static_cast<std::size_t>(view.shape[axis] - first[axis]));
  for (Index i = 0; i < std::ssize(values); ++i)
    values[i] = float_value(view.dtype, load_bits(start + i * step, view.dtype));
}

/// Calls visit(number, index of its first element) for this part of the lines along one axis.
template <class Visit>
void for_each_line(Dims shape, int axis, Part part, Visit visit) {
  shape[axis] = 1;
  for_each_index(shape, part, visit);
}

/// `view` seen with `shape`: its axes line up from axis `first`, and it repeats along all others.
inline View stretch(const View& view, const Dims& shape, int first) {
  View stretched{view.data, view.dtype, shape, Dims::filled(shape.size(), 0)};
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.shape[axis] != 1) stretched.strides[first + axis] = view.strides[axis];
  }
  return stretched;
}

}  // namespace stridecheck::reference
