// New tensors. All are contiguous, but for one that is borrowed. A failed allocation throws std::bad_alloc.
#pragma once

#include "stridecheck/impl/tensor/tensor.hpp"

#pragma GCC visibility push(default)
namespace stridecheck::tensor {

Tensor empty(const Dims& shape, DType dtype = DType::f32, Device device = Device::cpu);
Tensor full(const Dims& shape, Number value, DType dtype = DType::f32, Device device = Device::cpu);
inline Tensor zeros(const Dims& shape, DType dtype = DType::f32, Device device = Device::cpu) {
  return full(shape, 0, dtype, device);
}
inline Tensor ones(const Dims& shape, DType dtype = DType::f32, Device device = Device::cpu) {
  return full(shape, 1, dtype, device);
}
Tensor identity(Index side, DType dtype = DType::f32, Device device = Device::cpu);
/// 0, 1, ... count - 1
Tensor arange(Index count, DType dtype = DType::i64, Device device = Device::cpu);
inline Tensor uniform(const Dims& shape, Number low, Number high, std::uint64_t seed,
                      DType dtype = DType::f32, Device device = Device::cpu) {
  return empty(shape, dtype, device).uniform_(low, high, seed);
}

inline Tensor empty_like(const Tensor& model) { return empty(model.shape(), model.dtype(), model.device()); }
inline Tensor full_like(const Tensor& model, Number value) { return empty_like(model).fill_(value); }
inline Tensor zeros_like(const Tensor& model) { return full_like(model, 0); }
inline Tensor ones_like(const Tensor& model) { return full_like(model, 1); }
inline Tensor uniform_like(const Tensor& model, Number low, Number high, std::uint64_t seed) {
  return empty_like(model).uniform_(low, high, seed);
}

/// Over memory that must outlive it and all its views.
template <Element T>
Tensor borrow(T* data, const Dims& shape, const Dims& strides, Device device = Device::cpu) {
  return {{data, dtype_of<T>, shape, strides}, device, nullptr};
}
Tensor borrow(void* data, DType dtype, const Dims& shape, Device device = Device::cpu);
template <Element T>
Tensor borrow(T* data, const Dims& shape, Device device = Device::cpu) {
  return borrow(data, dtype_of<T>, shape, device);
}

/// A copy. One extent may be -1.
template <Element T>
Tensor from_vector(const std::vector<T>& values, const Dims& shape = {-1}) {
  return borrow(const_cast<T*>(values.data()), {std::ssize(values)}).view(shape).clone();
}

/// A number, or a list of these, all of one shape.
template <Element T>
struct Nested {
  Nested(T value) : values{value} {}
  Nested(std::initializer_list<Nested> items) : shape(items.size() > 0 ? items.begin()->shape : Dims{}) {
    for (const Nested& item : items) {
      if (item.shape != shape) refuse("from_list: the lists are ragged");
      values.insert(values.end(), item.values.begin(), item.values.end());
    }
    shape.insert(0, std::ssize(items));
  }

  Dims shape;
  std::vector<T> values;
};

/// from_list<float>({{1, 2}, {3, 4}})
template <Element T = float>
Tensor from_list(const std::type_identity_t<Nested<T>>& list) {
  return from_vector(list.values, list.shape);
}

}  // namespace stridecheck::tensor
#pragma GCC visibility pop
