// What passes between the checker and a worker. The worker first sends its backend's profile. Then the
// checker sends a Request, and the worker answers. Each message of the worker is a Reply and `text_bytes` of
// fields, each ending in a null. Both are one build.
#pragma once

#include <atomic>
#include <chrono>

#include "stridecheck/conformance/judge/outcome.hpp"
#include "stridecheck/conformance/judge/placement.hpp"
#include "stridecheck/conformance/run/backend_spec.hpp"

namespace stridecheck::conformance {

/// High, so that a kernel which closes or writes to a wrong descriptor is unlikely to hit them.
inline constexpr int worker_socket = 200;
inline constexpr int worker_clock = 201;

struct Request {
  enum class Kind : std::uint8_t {
    judge,
    // For a worker that times its backend.
    load,    ///< Makes the case the current one, in the prepared memory of `file`.
    sample,  ///< Times one call of the current case, starting on `core`.
    verify,  ///< Judges one more call of it, on what its memory now holds.
  };

  /// One line, with its newline.
  std::string encoded() const;
  static Request decoded(const std::string& text);

  Kind kind = Kind::judge;
  std::string line;
  std::string file = {};
  int core = 0;
  double pace_seconds =
      0;  ///< A sample has as many calls as would fill it at this pace. 0 for the worker's own.
};

/// What a worker is started with.
struct WorkerArguments {
  std::vector<std::string> words() const;
  /// Nothing if these are not a worker's.
  static std::optional<WorkerArguments> from_words(std::span<const std::string> words);

  BackendSpec backend;
  int threads = 1;
  std::string dump = {};  ///< A folder for each case's tensors, or nothing.
  bool times = false;
};

struct Answer {
  Outcome outcome;
  double seconds =
      0;  ///< Of one call, where a time was asked for. Or of all the calls of a case that was judged.
  double judging_seconds = 0;  ///< The rest of its time. Neither counts compiling.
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
    profile,  ///< The one field is its JSON.
    outcome,  ///< The fields are the detail, the map and the manner.
    signal,   ///< The worker is dying of it.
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
  double judging_seconds = 0;
  std::size_t text_bytes = 0;

  int signal = 0;
  std::size_t step = 0;
  Spacing spacing = Spacing::wide;
  Index fault_offset = -1;  ///< Of a bad address that lies in the case's placement.
};

}  // namespace stridecheck::conformance
