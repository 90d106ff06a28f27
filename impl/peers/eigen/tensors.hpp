// Operands as maps of the Tensor module.
#pragma once

#include <unsupported/Eigen/CXX11/Tensor>

#include "stridecheck/impl/peers/eigen/maps.hpp"

namespace stridecheck::eigen {

template <int Rank>
Eigen::array<Eigen::Index, Rank> to_array(const Dims& dims) {
  Eigen::array<Eigen::Index, Rank> values;
  std::copy_n(dims.begin(), Rank, values.data());
  return values;
}

template <class T, int Rank>
auto tensor(std::byte* data, const Dims& dimensions) {
  return Eigen::TensorMap<Eigen::Tensor<T, Rank>>(reinterpret_cast<T*>(data), to_array<Rank>(dimensions));
}

/// Core does not vectorise casts, so a half type goes through a buffer, by the Tensor module's cast.
template <class To, class From>
void convert(To* to, From* from, Index count) {
  Eigen::TensorMap<Eigen::Tensor<To, 1>>(to, count) =
      Eigen::TensorMap<Eigen::Tensor<From, 1>>(from, count).template cast<To>();
}

inline Eigen::Map<Vector<float>> buffer(int slot, Index count) {
  thread_local std::array<std::vector<float>, plan::max_operands> buffers;
  if (std::ssize(buffers[slot]) < count) buffers[slot].resize(static_cast<std::size_t>(count));
  return {buffers[slot].data(), count};
}

/// Each operand that is in use at once needs a slot of its own. Slot 0 is the output's.
template <class T>
Eigen::Map<Vector<WideOf<T>>> widened(std::byte* data, Index count, int slot = 1) {
  if constexpr (sizeof(T) == 2) {
    convert(buffer(slot, count).data(), reinterpret_cast<T*>(data), count);
    return buffer(slot, count);
  } else {
    return {reinterpret_cast<T*>(data), count};
  }
}

template <class T>
void store_narrowed(std::byte* data, const auto& values) {
  Eigen::Map<Vector<T>> target(reinterpret_cast<T*>(data), values.size());
  if constexpr (sizeof(T) == 2) {
    convert(target.data(), (buffer(0, values.size()) = values).data(), values.size());
  } else {
    target = values;
  }
}

}  // namespace stridecheck::eigen
