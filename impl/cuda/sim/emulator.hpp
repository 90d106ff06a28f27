// What the emulator offers beyond CUDA's API.
#pragma once

#include <cuda_runtime.h>

namespace stridecheck::sim {

/// There are two GPUs. The first names each fault as well as it can. This one has a real GPU's ways: memory
/// in granules that start as zeros or as stale data, an illegal address that says no more than that, a launch
/// that fails in silence, and a first launch of each kernel that waits for every stream.
inline constexpr int harsh_gpu = 1;

/// Queues host code that may touch device memory, in the place of a library's kernel.
SC_SIM_API cudaError_t enqueue_library_call(cudaStream_t stream, std::function<void()> work);

struct Counters {
  std::size_t waits = 0;           ///< Calls that would have made the host wait for the device.
  std::size_t default_stream = 0;  ///< Work that was given to the default stream.
  std::size_t host_transfers = 0;
  std::size_t live_allocations = 0;
};

/// Of the current GPU.
SC_SIM_API Counters counters();

}  // namespace stridecheck::sim
