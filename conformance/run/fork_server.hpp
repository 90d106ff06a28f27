// A Python process that has loaded a backend and forks its workers, which then start in milliseconds.
// python/stridecheck/_forking.py is the other side.
//
// A request is the worker's arguments, each ending in a null, with four descriptors: its socket, output
// and clock, and a control socket. The server writes the worker's wait status to that when it ends, and
// kills it when the other end is shut.
#pragma once

#include <array>
#include <mutex>

#include "stridecheck/conformance/run/backend_spec.hpp"
#include "stridecheck/conformance/run/process.hpp"

namespace stridecheck::conformance {

class ForkServer {
 public:
  /// The one for this backend. Null where it cannot be forked, as after it has started CUDA.
  static ForkServer* of(const BackendSpec& spec);

  void request(const std::vector<std::string>& arguments, const std::array<int, 4>& descriptors);

 private:
  bool start(const BackendSpec& spec);

  std::optional<Process> process_;  ///< Empty where the server is our caller's.
  int socket_ = -1;
  std::mutex mutex_;
};

}  // namespace stridecheck::conformance
