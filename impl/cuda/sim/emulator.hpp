// What the emulator offers beyond CUDA's API.
#pragma once

#include <cuda_runtime.h>

#include <span>

namespace stridecheck::sim {

struct Range {
  std::size_t first;
  std::size_t last;
};

/// Device memory of which only these ranges, widened to pages, exist. cudaFree releases it.
SC_SIM_API cudaError_t allocate_sparse(void** memory, std::size_t bytes, std::span<const Range> used);

/// Queues host code that may touch device memory, in the place of a library's kernel.
SC_SIM_API cudaError_t enqueue_library_call(cudaStream_t stream, std::function<void()> work);

/// Whether a launch had more than 2^25 threads. It, and all work from then until this call, was dropped.
SC_SIM_API bool take_declined();

struct Counters {
  std::size_t waits = 0;           ///< Calls that would have made the host wait for the device.
  std::size_t default_stream = 0;  ///< Work that was given to the default stream.
  std::size_t host_transfers = 0;
  std::size_t live_allocations = 0;
};

SC_SIM_API Counters counters();

}  // namespace stridecheck::sim
