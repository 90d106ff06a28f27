#include "stridecheck/impl/cuda/context.hpp"

#include "stridecheck/impl/cuda/platform.hpp"

namespace stridecheck::cuda {

void check(cudaError_t status, std::string_view what) {
  if (status == cudaSuccess) return;
  const std::string message = fmt::format("{}: {}", what, cudaGetErrorString(status));
  // Or the next launch would be blamed for it.
  static_cast<void>(cudaGetLastError());
  throw std::runtime_error(message);
}

int current_device() {
  int device = 0;
  check(cudaGetDevice(&device), "cudaGetDevice");
  return device;
}

int device_attribute(cudaDeviceAttr attribute) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, attribute, current_device()), "cudaDeviceGetAttribute");
  return value;
}

bool library_takes(DType dtype) {
  return dtype != DType::bf16 || device_attribute(cudaDevAttrComputeCapabilityMajor) >= 8;
}

Tuning Tuning::for_this_device() {
  return {.wanted_blocks = 8 * device_attribute(cudaDevAttrMultiProcessorCount),
          .shared_bytes = device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin)};
}

Scratch::Scratch(Index bytes, const Context& context) : stream_(context.stream) {
  if (bytes == 0) return;
  check(platform::allocate_scratch(&memory_, static_cast<std::size_t>(bytes), stream_),
        fmt::format("allocating {} bytes of scratch", bytes));
}

Scratch::~Scratch() {
  // Only a sticky error makes this fail, and the next call reports that.
  if (memory_ != nullptr) static_cast<void>(platform::release_scratch(memory_, stream_));
}

}  // namespace stridecheck::cuda
