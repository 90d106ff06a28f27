#include "stridecheck/impl/cuda/device_api.hpp"

#include "stridecheck/core/host_backend.hpp"
#include "stridecheck/impl/cuda/platform.hpp"

namespace stridecheck::cuda {
namespace {

cudaStream_t as_stream(void* stream) { return static_cast<cudaStream_t>(stream); }

void* allocate(void* /*context*/, std::size_t bytes) {
  void* memory = nullptr;
  if (cudaMalloc(&memory, std::max<std::size_t>(bytes, 1)) == cudaSuccess) return memory;
  static_cast<void>(cudaGetLastError());
  return nullptr;
}

template <cudaMemcpyKind Kind>
ScStatus transfer(void* /*context*/, void* to, const void* from, std::size_t bytes, void* stream,
                  ScMessage* why) {
  return status_of(
      why, [&] { check(cudaMemcpyAsync(to, from, bytes, Kind, as_stream(stream)), "on the device"); });
}

/// It does not wait for the default stream, nor that for it, so a kernel on the wrong one shows.
void* create_stream(void* /*context*/) {
  cudaStream_t stream = nullptr;
  return cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess ? stream : nullptr;
}

/// Its resources last as long as the process.
class Timer {
 public:
  Timer() : flush_bytes_(2 * static_cast<std::size_t>(device_attribute(cudaDevAttrL2CacheSize))) {
    check(cudaEventCreate(&start_), "cudaEventCreate");
    check(cudaEventCreate(&stop_), "cudaEventCreate");
    check(cudaMalloc(&flush_, flush_bytes_), "allocating a buffer to flush L2");
  }

  static Timer& shared() {
    static Timer timer;
    return timer;
  }

  /// The stall hides the time that the host takes to queue the work.
  void start(cudaStream_t stream) const {
    check(cudaMemsetAsync(flush_, 0, flush_bytes_, stream), "flushing L2");
    platform::stall(stream);
    check(cudaEventRecord(start_, stream), "cudaEventRecord");
  }

  double stop(cudaStream_t stream) const {
    float milliseconds = 0;
    check(cudaEventRecord(stop_, stream), "cudaEventRecord");
    check(cudaEventSynchronize(stop_), "on the device");
    check(cudaEventElapsedTime(&milliseconds, start_, stop_), "cudaEventElapsedTime");
    return milliseconds / 1e3;
  }

 private:
  std::size_t flush_bytes_;
  void* flush_ = nullptr;
  cudaEvent_t start_ = nullptr;
  cudaEvent_t stop_ = nullptr;
};

}  // namespace

const ScDeviceApi& device_api() {
  static const ScDeviceApi api{
      .allocate = allocate,
      .release = [](void*, void* memory) { platform::release(memory); },
      .upload = transfer<cudaMemcpyHostToDevice>,
      .download = transfer<cudaMemcpyDeviceToHost>,
      .create_stream = create_stream,
      .destroy_stream = [](void*, void* stream) { static_cast<void>(cudaStreamDestroy(as_stream(stream))); },
      .synchronize =
          [](void*, void* stream, ScMessage* why) {
            return status_of(why, [&] {
              check(cudaStreamSynchronize(as_stream(stream)), "on the device");
              // A plugin on the emulator shares our runtime, and may have left a failed launch unchecked.
              check(cudaGetLastError(), "an unchecked error");
              platform::require_all_work_done();
            });
          },
      .allocate_sparse = [](void*, std::size_t bytes, const ScRange* used,
                            std::size_t count) { return platform::allocate_sparse(bytes, {used, count}); },
      .copy = transfer<cudaMemcpyDeviceToDevice>,
      .stall = [](void*, void* stream,
                  ScMessage* why) { return status_of(why, [&] { platform::stall(as_stream(stream)); }); },
      .start_timer =
          [](void*, void* stream, ScMessage* why) {
            return status_of(why, [&] { Timer::shared().start(as_stream(stream)); });
          },
      .stop_timer =
          [](void*, void* stream, double* seconds, ScMessage* why) {
            return status_of(why, [&] { *seconds = Timer::shared().stop(as_stream(stream)); });
          },
  };
  return api;
}

}  // namespace stridecheck::cuda
