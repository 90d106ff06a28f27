#pragma once

#include <cuda_runtime.h>

#include <string>

namespace stridecheck::sim {

/// Which of CUDA's limits a launch breaks, or nothing.
std::string broken_limit(const Launch& launch, std::size_t allowed_shared_bytes);

/// Runs the blocks one after another. Throws Fault, and if `harsh` also for a stray access to global memory.
void run_grid(const Launch& launch, std::size_t allowed_shared_bytes, bool harsh);

}  // namespace stridecheck::sim
