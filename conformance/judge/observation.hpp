// Calls a backend, and looks at what it did to memory.
#pragma once

#include "stridecheck/conformance/judge/judge.hpp"

namespace stridecheck::conformance {

/// All that can be said without the reference.
struct Observation {
  Outcome fault;
  bool finished = false;
  std::vector<std::vector<std::byte>> results = {};  ///< One for each output.
  bool in_time = true;                               ///< As BackendMemory::run returns it.
};

/// Of the step that the memory is prepared for, unless the backend is not to be asked for that.
Observation observe(const BackendMemory& memory, const JudgeOptions& options);

/// Of exactly one call. Unless there is a fault, the working copy is then as it was.
Observation observe_once(const BackendMemory& memory, const JudgeOptions& options, Order order);

}  // namespace stridecheck::conformance
