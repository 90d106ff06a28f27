// To and from Eigen, which only this header needs.
#pragma once

#include <Eigen/Core>

#include "stridecheck/impl/tensor/make.hpp"

namespace stridecheck::tensor {

template <Element T>
using EigenMatrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
template <Element T>
using EigenMap = Eigen::Map<EigenMatrix<T>, Eigen::Unaligned, Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>;

/// The same elements, with any strides, for as long as they live. A vector becomes a column.
template <Element T>
EigenMap<T> as_eigen(const Tensor& tensor) {
  if (tensor.device() != Device::cpu || tensor.dtype() != dtype_of<T> || tensor.rank() > 2) {
    refuse("as_eigen: it needs {} on cpu of rank 2 at most, but this is {} on {} of rank {}",
           name_of(dtype_of<T>), name_of(tensor.dtype()), name_of(tensor.device()), tensor.rank());
  }
  Tensor matrix = tensor;
  while (matrix.rank() < 2) matrix = matrix.unsqueeze(-1);
  return EigenMap<T>(static_cast<T*>(matrix.data()), matrix.shape(0), matrix.shape(1),
                     {matrix.strides()[0], matrix.strides()[1]});
}

/// A copy, converted to T.
template <Element T>
EigenMatrix<T> to_eigen(const Tensor& tensor) {
  return as_eigen<T>(tensor.to(dtype_of<T>));
}

/// Borrows what can be written through and outlives this call: a matrix, a map, or a block or transpose of
/// one. Copies anything else. A type that is always a vector gives rank 1.
template <class Expression>
Tensor from_eigen(Expression&& expression) {
  using Plain = std::remove_cvref_t<Expression>;
  constexpr bool is_writable = (Plain::Flags & Eigen::DirectAccessBit) != 0 &&
                               (Plain::Flags & Eigen::LvalueBit) != 0 &&
                               !std::is_const_v<std::remove_reference_t<Expression>>;
  constexpr bool dies_now =
      !std::is_lvalue_reference_v<Expression> && std::is_base_of_v<Eigen::PlainObjectBase<Plain>, Plain>;
  if constexpr (!is_writable || dies_now) {
    typename Plain::PlainObject evaluated = expression;
    return from_eigen(evaluated).clone();
  } else if constexpr (Plain::IsVectorAtCompileTime) {
    return borrow(expression.data(), {expression.size()}, Dims{expression.innerStride()});
  } else {
    return borrow(expression.data(), {expression.rows(), expression.cols()},
                  {expression.rowStride(), expression.colStride()});
  }
}

}  // namespace stridecheck::tensor
