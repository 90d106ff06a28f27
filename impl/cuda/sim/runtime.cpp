// Streams, events and errors.
#include <algorithm>
#include <chrono>
#include <deque>
#include <list>
#include <mutex>
#include <utility>

#include "fault.hpp"
#include "global_memory.hpp"
#include "grid.hpp"
#include "shared_arena.hpp"

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
struct CUstream_st {
  bool blocking = false;  ///< Whether the default stream waits for it.
  std::deque<std::function<void()>> queue = {};
};

struct CUevent_st {
  std::shared_ptr<std::chrono::steady_clock::time_point> time =
      std::make_shared<std::chrono::steady_clock::time_point>();
  cudaStream_t stream = nullptr;
};
// NOLINTEND(readability-identifier-naming)

namespace stridecheck::sim {
namespace {

/// As a real queue does, a long one makes the host wait.
constexpr std::size_t longest_queue = 1024;

/// Some tens of seconds' work. A right kernel with a block for each of millions of rows must not time out.
constexpr double most_threads = 1 << 25;

struct Emulator {
  std::mutex mutex;
  GlobalMemory memory;
  std::list<CUstream_st> streams;
  std::map<const void*, std::size_t> allowed_shared_bytes;
  std::string fault;
  bool declined = false;
  Counters counters;
};

/// Never destroyed, since other static objects may hold device memory.
Emulator& emulator() {
  static Emulator& state = *new Emulator;
  return state;
}

struct Error {
  cudaError_t code = cudaSuccess;
  std::string text;
};

thread_local cudaError_t last_error = cudaSuccess;
thread_local Error described;

/// The frame of every call: one at a time, and none after a fault.
template <class Work>
cudaError_t api(Work work) {
  Emulator& device = emulator();
  const std::scoped_lock lock(device.mutex);
  try {
    if (!device.fault.empty()) throw Fault(device.fault);
    work(device);
    return cudaSuccess;
  } catch (const Fault& fault) {
    device.fault = fault.what();
    described = {cudaErrorLaunchFailure, fault.what()};
  } catch (const std::bad_alloc&) {
    described = {cudaErrorMemoryAllocation, "out of memory"};
  } catch (const Error& error) {
    described = error;
  }
  return last_error = described.code;
}

void drain(CUstream_st& stream) {
  if (stream.queue.empty()) return;
  emulator().memory.set_accessible(true);
  for (const std::function<void()>& work : std::exchange(stream.queue, {})) work();
  emulator().memory.set_accessible(false);
}

void wait_for(cudaStream_t stream) {
  for (CUstream_st& each : emulator().streams) {
    if (&each == stream || (stream == nullptr && each.blocking)) drain(each);
  }
}

void submit(cudaStream_t stream, std::function<void()> work) {
  if (emulator().declined) return;
  if (stream != nullptr) {
    stream->queue.push_back(std::move(work));
    if (stream->queue.size() >= longest_queue) drain(*stream);
    return;
  }
  ++emulator().counters.default_stream;
  wait_for(nullptr);
  CUstream_st default_stream{.queue = {std::move(work)}};
  drain(default_stream);
}

void require(bool condition, const char* otherwise) {
  if (!condition) throw Error{cudaErrorInvalidValue, otherwise};
}

}  // namespace

void enqueue(Launch launch) {
  api([&](Emulator& device) {
    const auto raised = device.allowed_shared_bytes.find(launch.kernel);
    const bool opted_in = raised != device.allowed_shared_bytes.end();
    if (const std::string limit = broken_limit(launch, opted_in ? raised->second : default_shared_bytes);
        !limit.empty()) {
      throw Error{cudaErrorInvalidConfiguration, std::string("kernel ") + launch.name + ": " + limit};
    }
    const auto count = [](dim3 size) { return static_cast<double>(size.x) * size.y * size.z; };
    if (count(launch.grid) * count(launch.block) > most_threads) device.declined = true;
    cudaStream_t stream = launch.stream;
    submit(stream, [job = std::move(launch), opted_in] {
      run_grid(job, opted_in ? most_shared_bytes : default_shared_bytes);
    });
  });
}

cudaError_t allocate_sparse(void** memory, std::size_t bytes, std::span<const Range> used) {
  return api([&](Emulator& device) { *memory = device.memory.allocate_sparse(bytes, used); });
}

cudaError_t enqueue_library_call(cudaStream_t stream, std::function<void()> work) {
  return api([&](Emulator&) { submit(stream, std::move(work)); });
}

bool take_declined() {
  const std::scoped_lock lock(emulator().mutex);
  return std::exchange(emulator().declined, false);
}

Counters counters() {
  const std::scoped_lock lock(emulator().mutex);
  emulator().counters.live_allocations = emulator().memory.allocations();
  return emulator().counters;
}

}  // namespace stridecheck::sim

using namespace stridecheck::sim;

const char* cudaGetErrorString(cudaError_t error) {
  if (error == cudaSuccess) return "no error";
  return error == described.code ? described.text.c_str() : "an earlier error";
}

cudaError_t cudaPeekAtLastError() {
  api([](Emulator&) {});
  return last_error;
}

cudaError_t cudaGetLastError() {
  cudaPeekAtLastError();
  return std::exchange(last_error, cudaSuccess);
}

cudaError_t cudaGetDevice(int* device) {
  *device = 0;
  return cudaSuccess;
}

// Those of an H100, so that launches are planned as they would be there. L2 is not emulated.
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int /*device*/) {
  switch (attribute) {
    case cudaDevAttrMaxThreadsPerBlock: *value = 1024; break;
    case cudaDevAttrMaxSharedMemoryPerBlock: *value = default_shared_bytes; break;
    case cudaDevAttrWarpSize: *value = warpSize; break;
    case cudaDevAttrMultiProcessorCount: *value = 132; break;
    case cudaDevAttrL2CacheSize: *value = 4096; break;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin: *value = most_shared_bytes; break;
  }
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute /*attribute*/, int value) {
  return api([&](Emulator& device) {
    require(value >= 0 && value <= int{most_shared_bytes},
            "a block may have 227 KiB of shared memory at most");
    device.allowed_shared_bytes[kernel] = static_cast<std::size_t>(value);
  });
}

cudaError_t cudaDeviceSynchronize() {
  return api([](Emulator& device) {
    ++device.counters.waits;
    for (CUstream_st& stream : device.streams) drain(stream);
  });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return api([&](Emulator& device) {
    *stream = &device.streams.emplace_back(CUstream_st{.blocking = flags != cudaStreamNonBlocking});
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return api([&](Emulator& device) {
    wait_for(stream);
    device.streams.remove_if([&](const CUstream_st& each) { return &each == stream; });
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return api([&](Emulator& device) {
    ++device.counters.waits;
    wait_for(stream);
  });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return api([&](Emulator&) { *event = new CUevent_st; });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return api([&](Emulator&) {
    event->stream = stream;
    submit(stream, [time = event->time] { *time = std::chrono::steady_clock::now(); });
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) { return cudaStreamSynchronize(event->stream); }

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t stop) {
  return api([&](Emulator&) {
    *milliseconds = std::chrono::duration<float, std::milli>(*stop->time - *start->time).count();
  });
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  return api([&](Emulator& device) { *memory = bytes == 0 ? nullptr : device.memory.allocate(bytes); });
}

cudaError_t cudaFree(void* memory) {
  if (memory == nullptr) return cudaSuccess;
  cudaDeviceSynchronize();
  return api([&](Emulator& device) {
    require(device.memory.is_allocation(memory), "cudaFree: this is not a device allocation");
    device.memory.release(memory);
  });
}

cudaError_t cudaFreeAsync(void* memory, cudaStream_t stream) {
  if (memory == nullptr) return cudaSuccess;
  return api([&](Emulator& device) {
    require(device.memory.is_allocation(memory), "cudaFreeAsync: this is not a device allocation");
    submit(stream, [memory] { emulator().memory.release(memory); });
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  if (bytes == 0) return cudaSuccess;
  return api([&](Emulator& device) {
    const bool to_device = device.memory.holds(to, 1);
    const bool from_device = device.memory.holds(from, 1);
    require(kind == cudaMemcpyDefault || kind == (to_device ? 1 : 0) + (from_device ? 2 : 0),
            "cudaMemcpy: the pointers are not where the direction says");
    require(to_device == device.memory.holds(to, bytes) && from_device == device.memory.holds(from, bytes),
            "cudaMemcpy: it runs past the end of a device allocation");
    if (!to_device || !from_device) ++device.counters.host_transfers;
    // With pageable host memory, CUDA reads the source, or fills the target, before it returns.
    if (from_device) {
      submit(stream, [=] { std::memmove(to, from, bytes); });
    } else {
      const auto* first = static_cast<const char*>(from);
      submit(stream, [to, held = std::string(first, bytes)] { std::memcpy(to, held.data(), held.size()); });
    }
    if (!to_device) wait_for(stream);
  });
}

cudaError_t cudaMemsetAsync(void* memory, int value, std::size_t bytes, cudaStream_t stream) {
  if (bytes == 0) return cudaSuccess;
  return api([&](Emulator& device) {
    require(device.memory.holds(memory, bytes), "cudaMemset: it runs outside a device allocation");
    submit(stream, [=] { std::memset(memory, value, bytes); });
  });
}
