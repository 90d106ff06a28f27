// The worker's side of protocol.hpp.
#pragma once

#include <span>
#include <string>

namespace stridecheck::conformance {

/// Finds out whether a call wrote outside a block that it had from malloc.
struct HeapWatch {
  void (*begin)() = nullptr;
  /// The size of a block that was overrun, or a negative number.
  long (*end)() = nullptr;
};

/// Arguments: threads, a folder to dump to or nothing, the backend, and its options. Returns the exit status.
int serve(std::span<const std::string> arguments, const HeapWatch& heap = {});

/// Restarts the running call's timeout. Any thread may call it, in any process.
void extend_deadline();

}  // namespace stridecheck::conformance
