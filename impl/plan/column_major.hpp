// A product as calls of a column-major, strided-batched GEMM such as cuBLAS's. That takes one unit
// stride for each matrix, a leading dimension that clears the other axis, one batch stride, and ints.
#pragma once

#include "stridecheck/core/function_ref.hpp"
#include "stridecheck/impl/plan/product.hpp"

namespace stridecheck::plan {

struct GemmMatrix {
  std::byte* origin = nullptr;
  int leading = 1;
  bool transposed = false;  ///< Never set for c.
  Index batch_stride = 0;   ///< In elements.
};

/// c = alpha * a * b + beta * c. No extent is 0.
struct GemmCall {
  DType dtype;
  int m;
  int n;
  int k;
  int batch;
  double alpha;
  double beta;
  GemmMatrix c;
  GemmMatrix a;
  GemmMatrix b;
};

/// Operands are numbered out, a, b.
class GemmPlan {
 public:
  /// Nothing where a GEMM cannot give our answer: for integers, sides past int, and a zero alpha, with
  /// which it would not see a NaN. The output must not be empty. The bias is left to the caller.
  static std::optional<GemmPlan> of(const Product& product);

  /// The size of the dense copy that an operand needs, or 0.
  Index packed_bytes(int operand) const;
  /// Puts that copy in the operand's place. Returns the nest that fills it.
  LoopNest pack(int operand, std::byte* buffer);
  /// The nest that spreads the bias over the output, as that now lies.
  LoopNest bias_nest() const;

  /// Once every operand that needs it has been packed.
  void for_each_call(FunctionRef<void(const GemmCall&)> visit) const;

 private:
  explicit GemmPlan(const Product& product);

  Index rows(int operand) const { return operand == 2 ? product_.k : product_.m; }
  Index columns(int operand) const { return operand == 1 ? product_.k : product_.n; }
  const Matrix& matrix(int operand) const {
    return *std::array{&product_.out, &product_.a, &product_.b}[operand];
  }
  std::optional<GemmMatrix> column_major(int operand) const;
  bool has_one_batch_stride(int operand) const;
  LoopNest nest_between(const Matrix& to, const Matrix& from, int operand) const;

  Product product_;
  /// So many small calls would be needed that it is better to pack the batch into one stride.
  bool flattens_batch_ = false;
};

}  // namespace stridecheck::plan
