// Holds a stream up until the host lets it go. The stream waits in a host function, so no kernel is needed.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>

namespace stridecheck::gpu {

/// For one stream. It must outlive the work that is queued there.
class Gate {
 public:
  /// The function to queue, with the gate's address, after each `close`.
  static void wait_at(void* address) {
    Gate& gate = *static_cast<Gate*>(address);
    std::unique_lock lock(gate.mutex_);
    gate.changed_.wait_for(lock, gate.longest_, [&] { return gate.opened_ > gate.passed_; });
    ++gate.passed_;
  }

  /// The host may itself wait for the stream, so the stream waits no longer than this.
  void close(std::chrono::milliseconds longest) {
    const std::scoped_lock lock(mutex_);
    longest_ = longest;
  }

  bool holds() {
    const std::scoped_lock lock(mutex_);
    return passed_ <= opened_;
  }

  void open() {
    const std::scoped_lock lock(mutex_);
    ++opened_;
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::chrono::milliseconds longest_{};
  std::uint64_t opened_ = 0;
  std::uint64_t passed_ = 0;
};

}  // namespace stridecheck::gpu
