#include "gpu.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "grid.hpp"
#include "shared_arena.hpp"

namespace stridecheck::sim {
namespace {

/// As a real queue does, a long one makes the host wait.
constexpr std::size_t longest_queue = 1024;

/// Some tens of seconds' work. A right kernel with a block for each of millions of rows must not time out.
constexpr double most_threads = 1 << 25;

constexpr int exclusive_process_mode = 3;

}  // namespace

Gpu::Gpu(int ordinal, const Settings& machine)
    : number(ordinal),
      settings(machine),
      harsh(machine.harsh || ordinal == harsh_gpu),
      memory(harsh, machine.memory_bytes) {}

// Those of an H100, so that launches are planned as they would be there. L2 is not emulated.
int Gpu::attribute(int which) const {
  constexpr int has_virtual_memory = 102;  // The runtime has no name for it.
  switch (which) {
    case cudaDevAttrMaxThreadsPerBlock: return 1024;
    case cudaDevAttrMaxSharedMemoryPerBlock: return default_shared_bytes;
    case cudaDevAttrWarpSize: return warpSize;
    case cudaDevAttrMultiProcessorCount: return 132;
    case cudaDevAttrComputeMode: return settings.exclusive.empty() ? 0 : exclusive_process_mode;
    case cudaDevAttrL2CacheSize: return 4096;
    case cudaDevAttrComputeCapabilityMajor: return settings.architecture / 10;
    case cudaDevAttrComputeCapabilityMinor: return settings.architecture % 10;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin:
      return settings.architecture < 80 ? 64 << 10 : most_shared_bytes;
    case has_virtual_memory: return settings.virtual_memory ? 1 : 0;
    case cudaDevAttrMemoryPoolsSupported: return settings.pools ? 1 : 0;
    default: throw Error(cudaErrorInvalidValue, "the emulator lacks attribute " + std::to_string(which));
  }
}

void Gpu::start_context() {
  if (!has_context_ && !settings.exclusive.empty()) {
    // The lock lasts as long as the process.
    const int file =
        open((settings.exclusive + std::to_string(number)).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    require(file >= 0, "the file of exclusive= cannot be opened");
    if (flock(file, LOCK_EX | LOCK_NB) != 0) {
      close(file);
      throw Error(cudaErrorDevicesUnavailable, "the device is busy or unavailable");
    }
  }
  has_context_ = true;
}

void Gpu::require_sound() const {
  if (fault_) throw Fault(fault_->what(), fault_->code());
}

cudaStream_t Gpu::create_stream(unsigned flags) {
  return &streams_.emplace_back(CUstream_st{.blocking = flags != cudaStreamNonBlocking});
}

void Gpu::destroy_stream(cudaStream_t stream) {
  wait_for(stream);
  streams_.remove_if([&](const CUstream_st& each) { return &each == stream; });
}

CUstream_st& Gpu::own(cudaStream_t stream) {
  if (stream == nullptr) return default_stream_;
  require(std::ranges::any_of(streams_, [&](const CUstream_st& each) { return &each == stream; }),
          "the stream is not one of the current device's", cudaErrorInvalidResourceHandle);
  return *stream;
}

void Gpu::advance(CUstream_st& stream, const std::function<bool()>& goes_on) {
  if (stream.queue.empty() || !goes_on()) return;
  if (stream.blocking) drain(default_stream_);
  const bool was_working = std::exchange(is_working_, true);
  try {
    while (!stream.queue.empty() && goes_on()) {
      const std::function<void()> work = std::move(stream.queue.front().run);
      stream.queue.pop_front();
      work();
    }
  } catch (const Fault& fault) {
    fault_ = fault;
  }
  is_working_ = was_working;
  if (!was_working) memory.set_accessible(false);
  require_sound();
}

void Gpu::drain(CUstream_st& stream) {
  advance(stream, [] { return true; });
}

void Gpu::drain_all() {
  drain(default_stream_);
  for (CUstream_st& stream : streams_) drain(stream);
}

void Gpu::run_what_is_ready(CUstream_st& stream) {
  if (stream.blocking && !default_stream_.queue.empty()) return;
  advance(stream, [&] { return stream.queue.front().is_ready(); });
}

void Gpu::wait_for(cudaStream_t stream) {
  drain(own(stream));
  for (CUstream_st& each : streams_) {
    if (stream == nullptr && each.blocking) drain(each);
  }
}

void Gpu::submit(cudaStream_t stream, std::function<void()> work, bool is_host_function) {
  const auto with_memory = [this, held = std::move(work)] {
    memory.set_accessible(true);
    held();
  };
  queue(stream, {with_memory, [is_host_function] { return !is_host_function; }});
}

void Gpu::transfer(void* to, const void* from, std::size_t bytes, const std::function<void()>& work) const {
  for (const void* end : {static_cast<const void*>(to), from}) memory.set_accessible(end, bytes, true);
  work();
  for (const void* end : {static_cast<const void*>(to), from}) memory.set_accessible(end, bytes, false);
}

void Gpu::queue(cudaStream_t stream, CUstream_st::Work work) {
  CUstream_st& target = own(stream);
  if (declined) return;
  for (CUstream_st& each : streams_) {
    if (stream == nullptr && each.blocking) drain(each);
  }
  target.queue.push_back(std::move(work));
  if (target.queue.size() >= longest_queue) drain(target);
  if (stream != nullptr) return;
  ++counters.default_stream;
  run_what_is_ready(target);
}

void Gpu::synchronize(cudaStream_t stream) {
  ++counters.waits;
  wait_for(stream);
}

void Gpu::synchronize_all() {
  ++counters.waits;
  drain_all();
}

void Gpu::require_code() const {
  require(settings.architecture >= settings.oldest_code, "there is no kernel image for this device",
          cudaErrorNoKernelImageForDevice);
}

void Gpu::allow_shared_memory(const void* kernel, int bytes) {
  require(bytes >= 0 && bytes <= attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin),
          "a block may not have that much shared memory");
  allowed_shared_bytes_[kernel] = static_cast<std::size_t>(bytes);
}

void Gpu::launch(Launch launch) {
  require_code();
  const auto raised = allowed_shared_bytes_.find(launch.kernel);
  const bool opted_in = raised != allowed_shared_bytes_.end();
  if (const std::string limit = broken_limit(launch, opted_in ? raised->second : default_shared_bytes);
      !limit.empty()) {
    throw Error(cudaErrorInvalidConfiguration, std::string("kernel ") + launch.name + ": " + limit);
  }
  // CUDA loads a kernel at its first launch, and may wait for the whole context to do so.
  if (harsh && loaded_kernels_.insert(launch.kernel).second) drain_all();
  const auto count = [](dim3 size) { return static_cast<double>(size.x) * size.y * size.z; };
  if (count(launch.grid) * count(launch.block) > most_threads) declined = true;
  const auto shared_bytes = static_cast<std::size_t>(
      attribute(opted_in ? cudaDevAttrMaxSharedMemoryPerBlockOptin : cudaDevAttrMaxSharedMemoryPerBlock));
  cudaStream_t stream = launch.stream;
  submit(stream, [this, job = std::move(launch), shared_bytes] {
    run_grid(job, shared_bytes, [this](const void* address) {
      return harsh ? Stray::illegal : memory.is_reserved(address) ? Stray::passed_on : Stray::named;
    });
  });
}

void Gpu::copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  if (bytes == 0) return;
  const bool to_device = memory.holds(to, 1);
  const bool from_device = memory.holds(from, 1);
  require(kind == cudaMemcpyDefault || kind == (to_device ? 1 : 0) + (from_device ? 2 : 0),
          "cudaMemcpy: the pointers are not where the direction says");
  require(to_device == memory.holds(to, bytes) && from_device == memory.holds(from, bytes),
          "cudaMemcpy: it runs past the end of a device allocation");
  if (!to_device || !from_device) ++counters.host_transfers;
  // With pageable host memory, CUDA reads the source, or fills the target, before it returns. It may also
  // wait for the stream first.
  if (from_device) {
    queue(stream, {[=, this] { transfer(to, from, bytes, [&] { std::memmove(to, from, bytes); }); }});
  } else {
    if (harsh || stream == nullptr) wait_for(stream);
    const auto* first = static_cast<const char*>(from);
    queue(stream, {[=, this, held = std::string(first, bytes)] {
            transfer(to, nullptr, bytes, [&] { std::memcpy(to, held.data(), bytes); });
          }});
  }
  if (!to_device) wait_for(stream);
}

void Gpu::fill(void* to, int value, std::size_t bytes, cudaStream_t stream) {
  if (bytes == 0) return;
  require(memory.holds(to, bytes), "cudaMemset: it runs outside a device allocation");
  queue(stream, {[=, this] { transfer(to, nullptr, bytes, [&] { std::memset(to, value, bytes); }); }});
}

void Gpu::free(void* allocation) {
  if (allocation == nullptr) return;
  require(memory.is_allocation(allocation), "cudaFree: this is not a device allocation");
  synchronize_all();
  CUstream_st now{.queue = {{[&] { memory.release(allocation); }}}};
  drain(now);
}

void Gpu::record(cudaEvent_t event, cudaStream_t stream) {
  *event = {.stream = stream, .is_recorded = true};
  queue(stream, {[time = event->time] { *time = std::chrono::steady_clock::now(); }});
}

void Gpu::wait_for_event(cudaStream_t stream, cudaEvent_t event) {
  if (!event->is_recorded || *event->time) return;
  CUstream_st& source = own(event->stream);
  // A stream that has not itself waited for the caller's must not seem to have.
  run_what_is_ready(source);
  const auto has_happened = [time = event->time] { return time->has_value(); };
  const auto wait = [this, &source, has_happened] {
    if (!has_happened()) advance(source, std::not_fn(has_happened));
  };
  queue(stream, {wait, has_happened});
}

float milliseconds_between(cudaEvent_t start, cudaEvent_t stop) {
  const CUevent_st::Time& first = *start->time;
  const CUevent_st::Time& last = *stop->time;
  if (!first || !last) throw Error(cudaErrorNotReady, "an event has not happened yet");
  return std::chrono::duration<float, std::milli>(*last - *first).count();
}

}  // namespace stridecheck::sim
