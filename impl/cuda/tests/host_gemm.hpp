#pragma once

#include "stridecheck/impl/plan/column_major.hpp"

namespace stridecheck::cuda {

/// OpenBLAS's column-major GEMM, on the emulator's stream. For f32 and f64.
[[gnu::visibility("default")]] void host_gemm(const plan::GemmCall& call, void* stream);

}  // namespace stridecheck::cuda
