// Operands as Eigen's own types.
#pragma once

#include <unsupported/Eigen/CXX11/Tensor>

#include "stridecheck/impl/peers/eigen/peer.hpp"

namespace stridecheck::eigen {

template <class T>
using Vector = Eigen::Array<T, Eigen::Dynamic, 1>;

template <class T>
auto contiguous(const Run& run, int k) {
  return Eigen::Map<Vector<T>>(run.operand<T>(k), run.count);
}

template <class T>
auto strided(const Run& run, int k) {
  return Eigen::Map<Vector<T>, Eigen::Unaligned, Eigen::InnerStride<>>(run.operand<T>(k), run.count,
                                                                       Eigen::InnerStride<>(run.stride[k]));
}

template <class T>
auto constant(const Run& run, int k) {
  return Vector<T>::Constant(run.count, *run.operand<T>(k));
}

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

}  // namespace stridecheck::eigen
