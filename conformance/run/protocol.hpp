// What passes between the checker and a worker, over one socket. The checker sends a case line and
// a newline. The worker answers with a Reply, then `detail_bytes` of text. Both are one build.
#pragma once

#include "stridecheck/conformance/judge/outcome.hpp"
#include "stridecheck/core/dims.hpp"

namespace stridecheck::conformance {

inline constexpr int worker_socket = 3;

struct Reply {
  enum class Kind : std::uint8_t {
    outcome,
    signal,  ///< The worker's last words, from inside the backend.
    error,   ///< The suite could not run the case. The backend is not to blame.
  };

  Kind kind = Kind::outcome;
  Verdict verdict = Verdict::pass;
  bool informative = true;
  double bound_used = 0;
  std::size_t detail_bytes = 0;

  int signal = 0;
  std::size_t step = 0;
  Index fault_offset = -1;  ///< Of a bad address that lies in the case's placement.
};

}  // namespace stridecheck::conformance
