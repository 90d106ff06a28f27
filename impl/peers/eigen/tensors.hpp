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

}  // namespace stridecheck::eigen
