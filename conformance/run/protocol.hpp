// What passes between the checker and a worker. The worker first sends its backend's profile. Then the
// checker sends a request, such as a case line, and a newline, and the worker answers. Each message of the
// worker is a Reply and `text_bytes` of fields, each ending in a null. Both are one build.
#pragma once

#include <atomic>
#include <chrono>

#include "stridecheck/conformance/judge/outcome.hpp"
#include "stridecheck/conformance/judge/placement.hpp"

namespace stridecheck::conformance {

/// High, so that a kernel which closes or writes to a wrong descriptor is unlikely to hit them.
inline constexpr int worker_socket = 200;
inline constexpr int worker_clock = 201;

/// The first argument of a worker that times its backend.
inline constexpr std::string_view timer_argument = "serve-times";

struct Answer {
  Outcome outcome;
  double seconds = 0;  ///< Of one call, where a time was asked for.
};

/// In memory that both processes share, so that the deadline holds whatever a kernel does to signals.
struct CallClock {
  using Clock = std::chrono::steady_clock;

  /// When the running call of the backend began, or zero.
  std::atomic<Clock::duration> started;
};

struct Reply {
  static constexpr std::uint64_t expected_mark = 0x5354524944454348;

  enum class Kind : std::uint8_t {
    profile,
    outcome,  ///< The fields are the detail, the map and the manner.
    signal,   ///< The worker's last words.
    error,    ///< The suite could not do what was asked. The one field says why.
  };

  std::uint64_t mark = expected_mark;
  Kind kind = Kind::outcome;
  Verdict verdict = Verdict::pass;
  bool informative = true;
  bool gross = false;
  Missed missed = Missed::ordinary;
  Signs signs = {};
  double relative_error = 0;
  double bound_used = 0;
  double seconds = 0;
  std::size_t text_bytes = 0;

  int signal = 0;
  std::size_t step = 0;
  Spacing spacing = Spacing::wide;
  Index fault_offset = -1;  ///< Of a bad address that lies in the case's placement.
};

}  // namespace stridecheck::conformance
