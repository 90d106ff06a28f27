// One emulated GPU: its context, streams and sticky error. runtime.cpp and driver.cpp are its two APIs.
//
// Work on a stream that was created waits until something synchronises with it. Work on the default
// stream runs at once. So a kernel on the wrong stream always overtakes its producer.
#pragma once

#include <chrono>
#include <deque>
#include <list>
#include <set>

#include "fault.hpp"
#include "global_memory.hpp"
#include "settings.hpp"

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
struct CUstream_st {
  bool blocking = false;  ///< Whether the default stream waits for it.
  std::deque<std::function<void()>> queue = {};
};

struct CUevent_st {
  using Time = std::optional<std::chrono::steady_clock::time_point>;

  std::shared_ptr<Time> time = std::make_shared<Time>();  ///< Once it has happened.
  cudaStream_t stream = nullptr;
};
// NOLINTEND(readability-identifier-naming)

namespace stridecheck::sim {

/// Its functions throw Error where CUDA's would fail.
class Gpu {
 public:
  Gpu(int ordinal, const Settings& machine);

  int attribute(int which) const;
  void start_context();
  /// Throws its sticky error, if it has one.
  void require_sound() const;

  cudaStream_t create_stream(unsigned flags);
  void destroy_stream(cudaStream_t stream);
  void submit(cudaStream_t stream, std::function<void()> work);
  void synchronize(cudaStream_t stream);
  void synchronize_all();

  void require_code() const;
  void allow_shared_memory(const void* kernel, int bytes);
  void launch(Launch launch);
  void copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind, cudaStream_t stream);
  void fill(void* to, int value, std::size_t bytes, cudaStream_t stream);
  void free(void* allocation);
  void record(cudaEvent_t event, cudaStream_t stream);
  void wait_for_event(cudaStream_t stream, cudaEvent_t event);

  const int number;
  const Settings& settings;
  const bool harsh;
  GlobalMemory memory;
  Counters counters;
  /// A launch was too large to emulate. It, and all work until this is cleared, was dropped.
  bool declined = false;

 private:
  void require_own(cudaStream_t stream) const;
  /// As submit, for work that opens the memory which it touches.
  void queue(cudaStream_t stream, std::function<void()> work);
  void transfer(void* to, const void* from, std::size_t bytes, const std::function<void()>& work) const;
  /// Runs its work, up to the event if there is one.
  void drain(CUstream_st& stream, const CUevent_st::Time* until = nullptr);
  void wait_for(cudaStream_t stream);

  std::list<CUstream_st> streams_;
  std::map<const void*, std::size_t> allowed_shared_bytes_;
  std::set<const void*> loaded_kernels_;
  std::optional<Fault> fault_;
  bool has_context_ = false;
  bool is_working_ = false;
};

float milliseconds_between(cudaEvent_t start, cudaEvent_t stop);

}  // namespace stridecheck::sim
