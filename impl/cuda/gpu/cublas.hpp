#pragma once

#include "stridecheck/impl/plan/column_major.hpp"

namespace stridecheck::cuda {

/// Whether cuBLAS could be loaded. It is 600 MB, so it is not linked, and the first call here loads it.
bool has_cublas();

/// Queues one GEMM, in f32 or f64 arithmetic throughout: no TF32, and no sums in a half type.
void cublas_gemm(const plan::GemmCall& call, void* stream);

}  // namespace stridecheck::cuda
