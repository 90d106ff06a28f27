// A product as calls of a column-major, strided-batched GEMM such as cuBLAS's. That takes one unit
// stride for each matrix, a leading dimension that clears the other axis, one batch stride, and ints.
#pragma once

#include "stridecheck/impl/plan/gemm_call.hpp"
#include "stridecheck/impl/plan/product.hpp"

namespace stridecheck::plan {

/// A library may add all k products of a result in one chain, which errs more than our tight bound allows.
enum class Sums : std::uint8_t { whole, in_blocks };

/// Operands are numbered out, a, b.
class GemmPlan {
 public:
  /// Nothing where a GEMM cannot give our answer: for integers, sides past int, and a zero alpha, with
  /// which it would not see a NaN. The output must not be empty. The bias is left to the caller.
  static std::optional<GemmPlan> of(const Product& product, Sums sums);

  /// Of the packed output: f32 where several calls add to a result of a half type.
  DType c_dtype() const { return c_dtype_; }
  /// The size of the dense copy that an operand needs, or 0.
  Index packed_bytes(int operand) const;
  /// Puts that copy in the operand's place. Returns the nest that fills it.
  LoopNest pack(int operand, std::byte* buffer);
  /// The nest that spreads the bias over the output, as that now lies.
  LoopNest bias_nest() const;

  /// Once every operand that needs it has been packed.
  void for_each_call(FunctionRef<void(const GemmCall&)> visit) const;

 private:
  GemmPlan(const Product& product, Sums sums);

  Index rows(int operand) const { return operand == 2 ? product_.k : product_.m; }
  Index columns(int operand) const { return operand == 1 ? product_.k : product_.n; }
  const Matrix& matrix(int operand) const {
    return *std::array{&product_.out, &product_.a, &product_.b}[operand];
  }
  /// As it now lies.
  Index element_bytes(int operand) const { return operand == 0 ? out_bytes_ : bytes_of(product_.dtype); }
  std::optional<GemmMatrix> column_major(int operand) const;
  bool has_one_batch_stride(int operand) const;
  LoopNest nest_between(const Matrix& to, const Matrix& from, int operand) const;

  Product product_;
  Index longest_k_;
  DType c_dtype_;
  Index out_bytes_;
  /// So many small calls would be needed that it is better to pack the batch into one stride.
  bool flattens_batch_ = false;
};

}  // namespace stridecheck::plan
