// Ctrl-C and SIGTERM end a run between cases, so that the results so far can be written.
#pragma once

#include <atomic>
#include <csignal>
#include <exception>

namespace stridecheck::conformance {

/// The signal that was caught, or 0.
inline std::atomic<int> interrupting_signal = 0;

/// Thrown by whatever was waiting for a worker.
struct Interrupted : std::exception {
  const char* what() const noexcept override { return "interrupted"; }
};

/// A second signal ends the process at once.
inline void catch_interruptions() {
  struct sigaction action = {};
  action.sa_handler = [](int signal) { interrupting_signal = signal; };
  action.sa_flags = SA_RESTART | SA_RESETHAND;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

}  // namespace stridecheck::conformance
