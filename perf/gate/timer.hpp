// A case in the worker that times one build. Each build has a process of its own: in one process, two builds
// would share any library or Python module of the same name, and so could be timing the same code.
#pragma once

#include "stridecheck/conformance/judge/judge.hpp"
#include "stridecheck/perf/contender.hpp"

namespace stridecheck::perf {

class TimedCase {
 public:
  /// `file` holds its prepared memory.
  TimedCase(const Backend& backend, const std::string& file, const std::string& line);

  conformance::Outcome start(const conformance::JudgeOptions& options);
  conformance::Outcome verify(conformance::JudgeOptions options) const;
  /// The seconds of one call.
  double sample(const conformance::JudgeOptions& options, int core);

 private:
  Case steps_;
  conformance::CaseMemory host_;
  conformance::BackendMemory memory_;
  Contender calls_;
};

}  // namespace stridecheck::perf
