// Runs a case on a backend, in this process, and gives the verdict.
#pragma once

#include "stridecheck/conformance/judge/observation.hpp"

namespace stridecheck::conformance {

/// The backends share the case's data and one run of the reference. Put host and device ones apart.
std::vector<Outcome> judge(std::span<const Backend> backends, const Case& steps, const JudgeOptions& options);

inline Outcome judge(const Backend& backend, const Case& steps, const JudgeOptions& options = {}) {
  return judge({&backend, 1}, steps, options).front();
}

/// Puts the step that their common host memory is prepared for to one backend or more.
std::vector<Outcome> judge_step(std::span<const BackendMemory> memories, const JudgeOptions& options);

/// As judge_step, but with no look at the values, so `pass` says only that the call went well.
Outcome rehearse(const BackendMemory& memory, const JudgeOptions& options);

}  // namespace stridecheck::conformance
