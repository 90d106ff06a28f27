#pragma once

#include <functional>

#include "stridecheck/impl/plan/column_major.hpp"

namespace stridecheck::cuda {

/// cuBLAS, or something in its place.
struct GemmLibrary {
  std::string name;
  /// Queues one GEMM on the current device, in f32 or f64 arithmetic throughout: no TF32, and no sums in a
  /// half type.
  std::function<void(const plan::GemmCall& call, int device, void* stream)> run;
};

}  // namespace stridecheck::cuda
