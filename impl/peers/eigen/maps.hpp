// Operands as Core's maps.
#pragma once

#include <Eigen/Core>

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

template <class T>
using WideOf = std::conditional_t<sizeof(T) == 2, float, T>;

template <class Wide>
Wide norm_factor(Wide variance, const Attributes& attributes) {
  const auto eps = static_cast<Wide>(attributes.eps);
  return 1 / (attributes.eps_on == EpsOn::std ? std::sqrt(variance) + eps : std::sqrt(variance + eps));
}

template <class Work>
void with_float_type(DType dtype, Work work) {
  switch (dtype) {
    case DType::f16: work(Eigen::half{}); break;
    case DType::bf16: work(Eigen::bfloat16{}); break;
    case DType::f32: work(float{}); break;
    default: work(double{});
  }
}

}  // namespace stridecheck::eigen
