// CUDA's driver API, as far as core/gpu/driver_api.hpp declares it. Under the name libcuda.so.1, this library
// stands in for NVIDIA's.
#include <utility>

#include "machine.hpp"
#include "stridecheck/core/gpu/driver_api.hpp"

using namespace stridecheck::gpu;
using namespace stridecheck::sim;

extern "C" {
#define SC_DECLARE(name, ...) SC_SIM_API Result name(__VA_ARGS__);
SC_DRIVER_FUNCTIONS(SC_DECLARE)
#undef SC_DECLARE
// NOLINTNEXTLINE(readability-identifier-naming): the name is CUDA's.
SC_SIM_API Result cuCtxGetDevice(int* device);
SC_SIM_API Result stridecheck_emulator_status();
}

namespace {

Result driver_call(const std::function<void()>& work) { return static_cast<Result>(guarded(work)); }

Gpu& current_gpu() {
  require_initialised();
  require(!this_thread().contexts.empty(), "no context is current", cudaErrorDeviceUninitialized);
  return *this_thread().contexts.back();
}

Result in_context(const std::function<void(Gpu&)>& work) {
  return driver_call([&] {
    current_gpu().require_sound();
    work(current_gpu());
  });
}

Result in_virtual_memory(const std::function<void(GlobalMemory&)>& work) {
  return in_context([&](Gpu& gpu) {
    require(gpu.settings.virtual_memory, "the device has no virtual memory", cudaErrorNotSupported);
    work(gpu.memory);
  });
}

void require_current(const Location& location) {
  require(location.type == Location{}.type && location.id == current_gpu().number,
          "the location is not the current device");
}

cudaStream_t as_stream(void* stream) { return static_cast<cudaStream_t>(stream); }
cudaEvent_t as_event(void* event) { return static_cast<cudaEvent_t>(event); }

}  // namespace

Result cuInit(unsigned flags) {
  return driver_call([&] {
    require(flags == 0, "cuInit takes no flags");
    initialise();
  });
}

Result cuGetErrorString(Result result, const char** text) {
  *text = describe(static_cast<cudaError_t>(result));
  return Result::success;
}

Result cuDeviceGet(int* device, int number) {
  return driver_call([&] { *device = gpu_numbered(number).number; });
}

Result cuDeviceGetAttribute(int* value, Attribute attribute, int device) {
  return driver_call([&] { *value = gpu_numbered(device).attribute(static_cast<int>(attribute)); });
}

Result cuDevicePrimaryCtxRetain(void** context, int device) {
  return driver_call([&] {
    gpu_numbered(device).start_context();
    *context = &gpu_numbered(device);
  });
}

Result cuCtxPushCurrent_v2(void* context) {
  return driver_call([&] {
    require_initialised();
    require(context != nullptr, "the context is null", cudaErrorDeviceUninitialized);
    this_thread().contexts.push_back(static_cast<Gpu*>(context));
  });
}

Result cuCtxPopCurrent_v2(void** context) {
  return driver_call([&] {
    *context = &current_gpu();
    this_thread().contexts.pop_back();
  });
}

Result cuCtxGetDevice(int* device) {
  return driver_call([&] { *device = current_gpu().number; });
}

Result cuCtxSynchronize() { return in_context(&Gpu::synchronize_all); }

Result cuStreamCreate(void** stream, unsigned flags) {
  return in_context([&](Gpu& gpu) { *stream = gpu.create_stream(flags); });
}

Result cuStreamSynchronize(void* stream) {
  return in_context([&](Gpu& gpu) { gpu.synchronize(as_stream(stream)); });
}

Result cuLaunchHostFunc(void* stream, HostFunction function, void* argument) {
  return in_context([&](Gpu& gpu) { gpu.submit(as_stream(stream), [=] { function(argument); }, true); });
}

Result cuEventCreate(void** event, unsigned /*flags*/) {
  return in_context([&](Gpu&) { *event = new CUevent_st; });
}

Result cuEventRecord(void* event, void* stream) {
  return in_context([&](Gpu& gpu) { gpu.record(as_event(event), as_stream(stream)); });
}

Result cuEventElapsedTime(float* milliseconds, void* start, void* stop) {
  return in_context([&](Gpu&) { *milliseconds = milliseconds_between(as_event(start), as_event(stop)); });
}

Result cuMemAlloc_v2(std::byte** memory, std::size_t bytes) {
  return in_context([&](Gpu& gpu) {
    require(bytes > 0, "cuMemAlloc: the size is 0");
    *memory = static_cast<std::byte*>(gpu.memory.allocate(bytes));
  });
}

Result cuMemFree_v2(std::byte* memory) {
  return in_context([&](Gpu& gpu) { gpu.free(memory); });
}

Result cuMemcpyHtoDAsync_v2(std::byte* to, const void* from, std::size_t bytes, void* stream) {
  return in_context([&](Gpu& gpu) { gpu.copy(to, from, bytes, cudaMemcpyHostToDevice, as_stream(stream)); });
}

Result cuMemcpyDtoHAsync_v2(void* to, const std::byte* from, std::size_t bytes, void* stream) {
  return in_context([&](Gpu& gpu) { gpu.copy(to, from, bytes, cudaMemcpyDeviceToHost, as_stream(stream)); });
}

Result cuMemcpyDtoDAsync_v2(std::byte* to, const std::byte* from, std::size_t bytes, void* stream) {
  return in_context(
      [&](Gpu& gpu) { gpu.copy(to, from, bytes, cudaMemcpyDeviceToDevice, as_stream(stream)); });
}

Result cuMemsetD8Async(std::byte* to, unsigned char value, std::size_t bytes, void* stream) {
  return in_context([&](Gpu& gpu) { gpu.fill(to, value, bytes, as_stream(stream)); });
}

Result cuMemGetAllocationGranularity(std::size_t* bytes, const MemoryProperties* properties, int /*option*/) {
  return driver_call([&] {
    const Gpu& gpu = gpu_numbered(properties->location.id);
    require(gpu.settings.virtual_memory, "the device has no virtual memory", cudaErrorNotSupported);
    *bytes = gpu.memory.granule();
  });
}

Result cuMemAddressReserve(std::byte** first, std::size_t bytes, std::size_t /*alignment*/,
                           std::byte* /*wanted*/, unsigned long long /*flags*/) {
  return in_virtual_memory([&](GlobalMemory& memory) { *first = memory.reserve(bytes); });
}

Result cuMemAddressFree(std::byte* first, std::size_t bytes) {
  return in_virtual_memory([&](GlobalMemory& memory) { memory.free_addresses(first, bytes); });
}

Result cuMemCreate(MemoryHandle* handle, std::size_t bytes, const MemoryProperties* properties,
                   unsigned long long /*flags*/) {
  return in_virtual_memory([&](GlobalMemory& memory) {
    require_current(properties->location);
    *handle = memory.create(bytes);
  });
}

Result cuMemRelease(MemoryHandle handle) {
  return in_virtual_memory([&](GlobalMemory& memory) { memory.release_handle(handle); });
}

Result cuMemMap(std::byte* first, std::size_t bytes, std::size_t offset, MemoryHandle handle,
                unsigned long long /*flags*/) {
  return in_virtual_memory([&](GlobalMemory& memory) {
    require(offset == 0, "cuMemMap: the offset must be 0");
    memory.map(first, bytes, handle);
  });
}

Result cuMemUnmap(std::byte* first, std::size_t bytes) {
  return in_virtual_memory([&](GlobalMemory& memory) { memory.unmap(first, bytes); });
}

Result cuMemSetAccess(std::byte* first, std::size_t bytes, const Access* access, std::size_t count) {
  return in_virtual_memory([&](GlobalMemory& memory) {
    require(count == 1 && access->flags == Access{}.flags, "cuMemSetAccess: only to read and write");
    require_current(access->location);
    memory.grant_access(first, bytes);
  });
}

Result stridecheck_emulator_status() {
  const cudaError_t unchecked = std::exchange(this_thread().unchecked_launch, cudaSuccess);
  return in_context([&](Gpu& gpu) {
    require(!std::exchange(gpu.declined, false), "the emulator runs no launch of more than 2^25 threads",
            cudaErrorNotSupported);
    // On a GPU, a plugin has a runtime of its own, whose last error nobody else sees.
    if (unchecked != cudaSuccess && !gpu.harsh) throw Error(cudaErrorLaunchFailure, describe(unchecked));
  });
}
