#include "stridecheck/impl/cuda/platform.hpp"

#include <map>
#include <mutex>

#include "stridecheck/core/gpu/driver.hpp"
#include "stridecheck/impl/cuda/emulated/plain_gemm.hpp"
#include "stridecheck/impl/cuda/gpu/cublas.hpp"

namespace stridecheck::cuda::platform {
namespace {

std::string version_text(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

std::string driver_complaint() {
  int version = 0;
  if (cudaDriverGetVersion(&version) != cudaSuccess || version == 0) return "NVIDIA's driver is missing";
  return fmt::format("the driver is for CUDA {}, but this build has CUDA {}{}", version_text(version),
                     version_text(CUDART_VERSION),
                     CUDART_VERSION / 1000 == 13 ? ", which needs driver 580 or later" : "");
}

/// The default pool gives its memory back at every synchronisation, and is the application's to set.
cudaMemPool_t make_pool(int device) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = device;
  cudaMemPool_t pool = nullptr;
  check(cudaMemPoolCreate(&pool, &properties), "cudaMemPoolCreate");
  std::uint64_t kept_bytes = std::uint64_t{1} << 30;
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes),
        "cudaMemPoolSetAttribute");
  return pool;
}

/// Null for a device without pools, such as some virtual GPUs.
cudaMemPool_t current_pool() {
  static std::mutex mutex;
  static auto& pools = *new std::map<int, cudaMemPool_t>;
  const int device = current_device();
  const std::scoped_lock lock(mutex);
  if (!pools.contains(device)) {
    pools.emplace(device,
                  device_attribute(cudaDevAttrMemoryPoolsSupported) != 0 ? make_pool(device) : nullptr);
  }
  return pools.at(device);
}

}  // namespace

#ifdef SC_CUDA_SIM
std::uint32_t flags() { return SC_EMULATED; }
const GemmLibrary* gemm_library() { return &plain_gemm(); }
#else
std::uint32_t flags() { return 0; }
const GemmLibrary* gemm_library() {
  static const auto& library = *new std::optional(open_cublas(places_of_cublas()));
  return library ? &*library : nullptr;
}
#endif

int require_device() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess) return current_device();
  const std::string reason = cudaGetErrorString(status);
  if (status == cudaErrorInvalidValue) refuse("{}", reason);
  gpu::refuse_for_lack_of_gpu(status == cudaErrorInsufficientDriver ? driver_complaint() : reason);
}

std::string device_name(int device) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, device), "cudaGetDeviceProperties");
  return fmt::format("{} (sm_{}{}), CUDA {}", static_cast<const char*>(properties.name), properties.major,
                     properties.minor, version_text(CUDART_VERSION));
}

void require_code(const void* kernel) {
  cudaFuncAttributes attributes{};
  const cudaError_t status = cudaFuncGetAttributes(&attributes, kernel);
  if (status != cudaErrorNoKernelImageForDevice && status != cudaErrorUnsupportedPtxVersion) {
    check(status, "loading the kernels");
    return;
  }
  const std::string reason = cudaGetErrorString(status);
  static_cast<void>(cudaGetLastError());
  refuse("this build has no code that {} can run ({}); build it there, or with CUDAARCHS={}{}",
         device_name(current_device()), reason, device_attribute(cudaDevAttrComputeCapabilityMajor),
         device_attribute(cudaDevAttrComputeCapabilityMinor));
}

cudaError_t allocate_scratch(void** memory, std::size_t bytes, cudaStream_t stream) {
  cudaMemPool_t pool = current_pool();
  return pool != nullptr ? cudaMallocFromPoolAsync(memory, bytes, pool, stream) : cudaMalloc(memory, bytes);
}

cudaError_t release_scratch(void* memory, cudaStream_t stream) {
  int device = 0;
  int has_pools = 0;
  static_cast<void>(cudaGetDevice(&device));
  static_cast<void>(cudaDeviceGetAttribute(&has_pools, cudaDevAttrMemoryPoolsSupported, device));
  return has_pools != 0 ? cudaFreeAsync(memory, stream) : cudaFree(memory);
}

}  // namespace stridecheck::cuda::platform
