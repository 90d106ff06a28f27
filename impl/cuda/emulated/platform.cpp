#include "stridecheck/impl/cuda/platform.hpp"

#include "stridecheck/core/host_backend.hpp"
#include "stridecheck/impl/cuda/emulated/plain_gemm.hpp"
#include "stridecheck/impl/cuda/sim/emulator.hpp"

namespace stridecheck::cuda::platform {

std::uint32_t flags() { return SC_EMULATED; }

std::string require_device() { return "the emulator, with plain loops in the place of cuBLAS"; }

Gemm find_gemm() { return plain_gemm; }

cudaError_t allocate_scratch(void** memory, std::size_t bytes, cudaStream_t stream) {
  return cudaMallocAsync(memory, bytes, stream);
}

void* allocate_sparse(std::size_t bytes, std::span<const ScRange> used) {
  std::vector<sim::Range> ranges;
  for (const ScRange& range : used) ranges.push_back({range.first, range.last});
  void* memory = nullptr;
  if (sim::allocate_sparse(&memory, bytes, ranges) == cudaSuccess) return memory;
  static_cast<void>(cudaGetLastError());
  return nullptr;
}

void release(void* memory) { static_cast<void>(cudaFree(memory)); }

void require_all_work_done() {
  if (sim::take_declined()) throw Unsupported("the emulator runs no launch of more than 2^25 threads");
}

// An emulated stream is always stalled, until something waits for it.
void stall(cudaStream_t /*stream*/) {}

}  // namespace stridecheck::cuda::platform
