#pragma once

#include "stridecheck/impl/cuda/gemm_library.hpp"

namespace stridecheck::cuda {

/// Stands in for cuBLAS on the emulator. It refuses the arguments that cuBLAS would, and adds in the least
/// exact order that cuBLAS may.
const GemmLibrary& plain_gemm();

}  // namespace stridecheck::cuda
