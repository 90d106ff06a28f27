// matmul and linear as the calls that a BLAS-like library takes. A matrix with no unit stride, or a
// leading dimension that is negative or too short, is copied first, inside the timed call.
#pragma once

#include "stridecheck/core/call.hpp"

namespace stridecheck::peers {

template <class T>
struct BlasMatrix {
  T* data;
  Index leading;
  bool transposed;  ///< Column-major. Never set for c.
};

/// c = alpha * a * b + beta * c, row-major. No extent is 0.
template <class T>
struct Gemm {
  Index m;
  Index n;
  Index k;
  T alpha;
  T beta;
  BlasMatrix<T> a;
  BlasMatrix<T> b;
  BlasMatrix<T> c;
};

struct GemmLibrary {
  void (*f32)(const Gemm<float>&, int threads);
  void (*f64)(const Gemm<double>&, int threads);
  void (*set_threads)(int);
};

/// For a valid f32 or f64 call. A batch is shared among OpenMP threads, each product on one of them.
void run_as_gemms(const Call& call, int threads, const GemmLibrary& library);

}  // namespace stridecheck::peers
