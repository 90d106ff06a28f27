// What every launcher is given. The same source builds with nvcc and for the emulator. The two builds
// are separate modules that export nothing but their entry points, so neither can stand in for the other.
#pragma once

#include <cuda_runtime.h>

#include <functional>

#include "stridecheck/impl/cuda/gemm_library.hpp"

namespace stridecheck::cuda {

/// Sizes at which the kernels change method.
struct Tuning {
  int block_threads = 256;
  Index most_blocks = 0x7FFFFFFF;           ///< Kernels loop over what is left.
  Index wanted_blocks = 0;                  ///< Enough to fill the device.
  Index shared_bytes = 0;                   ///< The most that a block may have.
  Index own_launch_bytes = Index{1} << 20;  ///< Copying an input of cat takes longer than a launch from here.

  static Tuning for_this_device();
  /// So small that small tensors take the paths of large ones. For tests.
  static constexpr Tuning tiny() { return {64, 3, 16, Index{12} << 10, 256}; }
};

struct Context {
  cudaStream_t stream = nullptr;
  Tuning tuning;
  const GemmLibrary* gemm = nullptr;
  /// Told of each launch: the kernel's address, or null for a library's, and its tier.
  std::function<void(const void*, std::string_view)> on_launch = {};
  bool is_rehearsal = false;  ///< Nothing is launched.
};

/// Throws std::runtime_error unless a CUDA call succeeded.
void check(cudaError_t status, std::string_view what);

int current_device();
int device_attribute(cudaDeviceAttr attribute);
/// Whether cuBLAS multiplies this float type on the current device. It lacks bf16 before sm_80.
bool library_takes(DType dtype);

/// Device memory that work queued on the stream may use while this lives.
class Scratch {
 public:
  Scratch(Index bytes, const Context& context);
  Scratch(Scratch&& other) noexcept
      : memory_(std::exchange(other.memory_, nullptr)), stream_(other.stream_) {}
  ~Scratch();

  std::byte* get() const { return static_cast<std::byte*>(memory_); }

 private:
  void* memory_ = nullptr;
  cudaStream_t stream_;
};

}  // namespace stridecheck::cuda
