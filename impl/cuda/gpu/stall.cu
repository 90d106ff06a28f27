#include "stridecheck/core/plugin.cuh"
#include "stridecheck/impl/cuda/platform.hpp"

namespace stridecheck::cuda::platform {
namespace {

/// About half a millisecond, in which even Python queues a call.
constexpr long long stall_cycles = 1'000'000;

__global__ void spin(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) __nanosleep(1000);
}

}  // namespace

void stall(cudaStream_t stream) {
  SC_LAUNCH(spin, 1, 1, 0, stream)(stall_cycles);
  check(cudaGetLastError(), "stalling the stream");
}

}  // namespace stridecheck::cuda::platform
