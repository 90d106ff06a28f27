// One call of a column-major, strided-batched GEMM such as cuBLAS's.
#pragma once

#include "stridecheck/core/dims.hpp"
#include "stridecheck/core/dtype.hpp"
#include "stridecheck/core/function_ref.hpp"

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
  DType c_dtype;  ///< The same, or f32 for a half type.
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

/// cuBLAS can fail on an operand whose elements lie further apart than an int counts.
inline constexpr Index longest_gemm_span = std::numeric_limits<int>::max();

/// The same work as calls in which no operand spans more than that, and k is at most `longest_k`.
void for_each_part(const GemmCall& call, Index longest_k, FunctionRef<void(const GemmCall&)> visit);

}  // namespace stridecheck::plan
