// The worker's side of protocol.hpp.
#pragma once

#include <functional>
#include <span>

#include "stridecheck/conformance/judge/judge.hpp"
#include "stridecheck/conformance/run/protocol.hpp"

namespace stridecheck::conformance {

/// Finds out whether a call wrote outside a block that it had from malloc.
struct HeapWatch {
  void (*begin)() = nullptr;
  /// The size of a block that was overrun, or a negative number.
  long (*end)() = nullptr;
};

using Responder = std::function<Answer(const Backend&, const JudgeOptions&, const std::string& request)>;

/// For a request that is a case line.
Answer judge_line(const Backend& backend, const JudgeOptions& options, const std::string& line);

/// Arguments: threads, a folder to dump to or nothing, the ULP allowed, the backend, and its options.
/// Returns the exit status.
int serve(std::span<const std::string> arguments, const HeapWatch& heap = {},
          const Responder& respond = judge_line);

/// Restarts the running call's timeout. Any thread may call it, in any process.
void extend_deadline();

}  // namespace stridecheck::conformance
