// All that differs between a GPU and the emulator. gpu/ and emulated/ each define it.
#pragma once

#include "stridecheck/core/plugin.h"
#include "stridecheck/impl/cuda/context.hpp"

namespace stridecheck::cuda::platform {

/// SC_EMULATED, or nothing.
std::uint32_t flags();

/// The device's name. Throws InputError, with the reason, if there is none that can run the kernels.
std::string require_device();

/// cuBLAS, which is loaded on the first call. Null where it is missing.
Gemm find_gemm();

/// In stream order. cudaFreeAsync releases it.
cudaError_t allocate_scratch(void** memory, std::size_t bytes, cudaStream_t stream);

/// Null when there is not that much.
void* allocate_sparse(std::size_t bytes, std::span<const ScRange> used);
/// For what came from allocate_sparse or cudaMalloc. It waits for the device.
void release(void* memory);

void stall(cudaStream_t stream);

/// Throws, as unsupported, if work has been dropped since the last call. Only the emulator drops any.
void require_all_work_done();

}  // namespace stridecheck::cuda::platform
