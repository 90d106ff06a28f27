#pragma once

#include <sys/types.h>

#include "stridecheck/conformance/judge/outcome.hpp"
#include "stridecheck/core/backend.hpp"

namespace stridecheck::conformance {

struct WorkerOptions {
  int threads = 1;           ///< For the backend.
  int timeout_seconds = 60;  ///< For one call of the backend.
};

/// Judges cases in a process of its own, and starts another when that one dies. The process is
/// killed when the thread that started it ends.
class Worker {
 public:
  Worker(const Backend& backend, const WorkerOptions& options) : backend_(backend), options_(options) {}
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { stop(); }

  Outcome judge(const std::string& line);

 private:
  void start();
  /// Returns the wait status.
  int stop();
  bool receive(void* data, std::size_t bytes) const;

  const Backend& backend_;
  WorkerOptions options_;
  pid_t process_ = 0;
  int socket_ = -1;
};

}  // namespace stridecheck::conformance
