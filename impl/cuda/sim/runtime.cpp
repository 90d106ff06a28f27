// CUDA's runtime API. It starts the driver and the first GPU's context by itself, and remembers errors.
#include <utility>

#include "machine.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): the name is CUDA's.
struct CUmemPoolHandle_st {
  int device;
};

namespace stridecheck::sim {
namespace {

/// For a call that needs no context.
cudaError_t query(const std::function<void()>& work) {
  const cudaError_t status = guarded([&] {
    initialise();
    require(gpu_numbered(0).settings.driver_version / 1000 >= CUDART_VERSION / 1000,
            "the driver is older than the runtime", cudaErrorInsufficientDriver);
    work();
  });
  if (status != cudaSuccess) this_thread().last_error = status;
  return status;
}

Gpu& runtimes_gpu() {
  const std::vector<Gpu*>& contexts = this_thread().contexts;
  return contexts.empty() ? gpu_numbered(0) : *contexts.back();
}

cudaError_t on_device(const std::function<void(Gpu&)>& work) {
  return query([&] {
    Gpu& gpu = runtimes_gpu();
    gpu.start_context();
    gpu.require_sound();
    work(gpu);
  });
}

void require_pools(const Gpu& gpu) {
  require(gpu.settings.pools, "the device has no memory pools", cudaErrorNotSupported);
}

}  // namespace

void enqueue(Launch launch) {
  const cudaError_t status = on_device([&](Gpu& gpu) { gpu.launch(std::move(launch)); });
  if (status != cudaSuccess) this_thread().unchecked_launch = status;
}

cudaError_t enqueue_library_call(cudaStream_t stream, std::function<void()> work) {
  return on_device([&](Gpu& gpu) { gpu.submit(stream, std::move(work)); });
}

Counters counters() {
  Counters counted;
  query([&] {
    counted = runtimes_gpu().counters;
    counted.live_allocations = runtimes_gpu().memory.allocations();
  });
  return counted;
}

}  // namespace stridecheck::sim

using namespace stridecheck::sim;

const char* cudaGetErrorString(cudaError_t error) { return describe(error); }

cudaError_t cudaPeekAtLastError() {
  query([] { runtimes_gpu().require_sound(); });
  this_thread().unchecked_launch = cudaSuccess;
  return this_thread().last_error;
}

cudaError_t cudaGetLastError() {
  cudaPeekAtLastError();
  return std::exchange(this_thread().last_error, cudaSuccess);
}

cudaError_t cudaDriverGetVersion(int* version) {
  return guarded([&] {
    initialise();
    *version = gpu_numbered(0).settings.driver_version;
  });
}

cudaError_t cudaGetDeviceCount(int* count) {
  return query([&] { *count = gpu_count; });
}

cudaError_t cudaGetDevice(int* device) {
  return query([&] { *device = runtimes_gpu().number; });
}

cudaError_t cudaSetDevice(int device) {
  return query([&] {
    Gpu& gpu = gpu_numbered(device);
    gpu.start_context();
    std::vector<Gpu*>& contexts = this_thread().contexts;
    (contexts.empty() ? contexts.emplace_back() : contexts.back()) = &gpu;
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return query([&] {
    const Gpu& gpu = gpu_numbered(device);
    *properties = {.major = gpu.attribute(cudaDevAttrComputeCapabilityMajor),
                   .minor = gpu.attribute(cudaDevAttrComputeCapabilityMinor),
                   .multiProcessorCount = gpu.attribute(cudaDevAttrMultiProcessorCount)};
    std::snprintf(properties->name, sizeof properties->name, "the %semulator", gpu.harsh ? "harsh " : "");
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return query([&] { *value = gpu_numbered(device).attribute(attribute); });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* /*kernel*/) {
  return on_device([&](const Gpu& gpu) {
    gpu.require_code();
    *attributes = {gpu.attribute(cudaDevAttrMaxThreadsPerBlock)};
  });
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute /*attribute*/, int value) {
  return on_device([&](Gpu& gpu) { gpu.allow_shared_memory(kernel, value); });
}

cudaError_t cudaDeviceSynchronize() { return on_device(&Gpu::synchronize_all); }

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return on_device([&](Gpu& gpu) { *stream = gpu.create_stream(flags); });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return on_device([&](Gpu& gpu) { gpu.destroy_stream(stream); });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return on_device([&](Gpu& gpu) { gpu.synchronize(stream); });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  return on_device([&](Gpu& gpu) { gpu.wait_for_event(stream, event); });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return on_device([&](Gpu&) { *event = new CUevent_st; });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return on_device([&](Gpu& gpu) { gpu.record(event, stream); });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) { return cudaStreamSynchronize(event->stream); }

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t stop) {
  return on_device([&](Gpu&) { *milliseconds = milliseconds_between(start, stop); });
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  return on_device([&](Gpu& gpu) { *memory = bytes == 0 ? nullptr : gpu.memory.allocate(bytes); });
}

cudaError_t cudaFree(void* memory) {
  return on_device([&](Gpu& gpu) { gpu.free(memory); });
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  static std::array<CUmemPoolHandle_st, gpu_count> pools{{{0}, {1}}};
  return query([&] {
    require_pools(gpu_numbered(properties->location.id));
    require(properties->allocType == cudaMemAllocationTypePinned &&
                properties->location.type == cudaMemLocationTypeDevice,
            "cudaMemPoolCreate: a pool is pinned memory on a device");
    *pool = &pools[static_cast<std::size_t>(properties->location.id)];
  });
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr /*attribute*/, void* value) {
  return query([&] { require(pool != nullptr && value != nullptr, "cudaMemPoolSetAttribute: a null"); });
}

cudaError_t cudaMallocFromPoolAsync(void** memory, std::size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t /*stream*/) {
  return on_device([&](const Gpu& gpu) {
    require_pools(gpu);
    *memory = bytes == 0 ? nullptr
                         : gpu_numbered(pool != nullptr ? pool->device : gpu.number).memory.allocate(bytes);
  });
}

cudaError_t cudaFreeAsync(void* memory, cudaStream_t stream) {
  if (memory == nullptr) return cudaSuccess;
  return on_device([&](Gpu& gpu) {
    require_pools(gpu);
    require(gpu.memory.is_allocation(memory), "cudaFreeAsync: this is not a device allocation");
    gpu.submit(stream, [&gpu, memory] { gpu.memory.release(memory); });
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return on_device([&](Gpu& gpu) { gpu.copy(to, from, bytes, kind, stream); });
}

cudaError_t cudaMemsetAsync(void* memory, int value, std::size_t bytes, cudaStream_t stream) {
  return on_device([&](Gpu& gpu) { gpu.fill(memory, value, bytes, stream); });
}
