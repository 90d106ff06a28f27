#pragma once

#include "stridecheck/impl/plan/column_major.hpp"

namespace stridecheck::cuda {

/// OpenBLAS's column-major GEMM, on the emulator's stream. Half types go to the emulator's own.
[[gnu::visibility("default")]] void host_gemm(const plan::GemmCall& call, void* stream);

}  // namespace stridecheck::cuda
