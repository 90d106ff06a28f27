#include "stridecheck/impl/cuda/platform.hpp"
#include "stridecheck/impl/cuda/gpu/cublas.hpp"

namespace stridecheck::cuda::platform {
namespace {

/// The default pool gives its memory back at every synchronisation, and is the application's to set.
cudaMemPool_t make_pool() {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  check(cudaGetDevice(&properties.location.id), "cudaGetDevice");
  cudaMemPool_t pool = nullptr;
  check(cudaMemPoolCreate(&pool, &properties), "cudaMemPoolCreate");
  std::uint64_t kept_bytes = std::uint64_t{1} << 30;
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes),
        "cudaMemPoolSetAttribute");
  return pool;
}

}  // namespace

std::uint32_t flags() { return 0; }

std::string require_device() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess || count == 0) {
    const char* reason = status == cudaErrorInsufficientDriver ? "NVIDIA's driver is missing, or too old"
                                                               : cudaGetErrorString(status);
    refuse("there is no usable GPU ({}); cuda-sim runs the same kernels on the CPU", reason);
  }
  int device = 0;
  cudaDeviceProp properties{};
  check(cudaGetDevice(&device), "cudaGetDevice");
  check(cudaGetDeviceProperties(&properties, device), "cudaGetDeviceProperties");
  const std::string name = fmt::format("{} (sm_{}{})", static_cast<const char*>(properties.name),
                                       properties.major, properties.minor);
  if (properties.major < 8) refuse("there is no usable GPU: {} is older than sm_80", name);
  return fmt::format("{}, CUDA {}.{}", name, CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
}

Gemm find_gemm() { return has_cublas() ? cublas_gemm : nullptr; }

cudaError_t allocate_scratch(void** memory, std::size_t bytes, cudaStream_t stream) {
  static cudaMemPool_t pool = make_pool();
  return cudaMallocFromPoolAsync(memory, bytes, pool, stream);
}

void require_all_work_done() {}

}  // namespace stridecheck::cuda::platform
