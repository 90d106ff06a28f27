// One thing to time: a backend's call, or one of the machine's limits.
#pragma once

#include <functional>

#include "stridecheck/conformance/judge/backend_memory.hpp"
#include "stridecheck/conformance/judge/outcome.hpp"
#include "stridecheck/perf/sampler.hpp"

namespace stridecheck::perf {

struct Contender {
  std::function<void()> work;
  std::function<void()> finish = [] {};
  const conformance::BackendMemory* memory = nullptr;  ///< Null for a limit on the host.
  double estimate_seconds = 0;

  /// For samples of about this length.
  void calibrate(double seconds);
  /// Repeated updates, and a limit's writes, leave values such as subnormals that can be slow.
  void restore_operands() const;
  Run warm_sample(double seconds);
};

/// The backend's call for the case in its memory.
Contender calls_of(const conformance::BackendMemory& memory, int threads);

/// The outcome of the call that is judged after the timed ones, in words that say so.
conformance::Outcome after_timing(conformance::Outcome outcome);

}  // namespace stridecheck::perf
