// One emulated GPU: its context, streams and sticky error. runtime.cpp and driver.cpp are its two APIs.
//
// Work on a stream that was created waits until something needs it: the host, or another stream through an
// event. Work on the default stream runs as soon as it may. So work that is not ordered with the caller's
// stream comes either before its inputs or after its result is read.
#pragma once

#include <chrono>
#include <deque>
#include <list>
#include <set>

#include "fault.hpp"
#include "global_memory.hpp"
#include "settings.hpp"

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
struct CUevent_st {
  using Time = std::optional<std::chrono::steady_clock::time_point>;

  std::shared_ptr<Time> time = std::make_shared<Time>();  ///< Once it has happened.
  cudaStream_t stream = nullptr;
  bool is_recorded = false;
};

struct CUstream_st {
  struct Work {
    std::function<void()> run;
    /// False while running it would mean waiting, for an event or for the host.
    std::function<bool()> is_ready = [] { return true; };
  };

  bool blocking = false;  ///< Whether it and the default stream wait for each other.
  std::deque<Work> queue = {};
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
  void submit(cudaStream_t stream, std::function<void()> work, bool is_host_function = false);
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
  CUstream_st& own(cudaStream_t stream);
  /// As submit, for work that opens the memory which it touches.
  void queue(cudaStream_t stream, CUstream_st::Work work);
  void transfer(void* to, const void* from, std::size_t bytes, const std::function<void()>& work) const;
  /// Runs its work for as long as `goes_on` holds.
  void advance(CUstream_st& stream, const std::function<bool()>& goes_on);
  void drain(CUstream_st& stream);
  void drain_all();
  void run_what_is_ready(CUstream_st& stream);
  void wait_for(cudaStream_t stream);

  CUstream_st default_stream_;
  std::list<CUstream_st> streams_;
  std::map<const void*, std::size_t> allowed_shared_bytes_;
  std::set<const void*> loaded_kernels_;
  std::optional<Fault> fault_;
  bool has_context_ = false;
  bool is_working_ = false;
};

float milliseconds_between(cudaEvent_t start, cudaEvent_t stop);

}  // namespace stridecheck::sim
