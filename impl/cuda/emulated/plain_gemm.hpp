#pragma once

#include "stridecheck/impl/plan/column_major.hpp"

namespace stridecheck::cuda {

/// Stands in for cuBLAS on the emulator, and refuses the arguments that cuBLAS would.
void plain_gemm(const plan::GemmCall& call, void* stream);

}  // namespace stridecheck::cuda
