// A case in the worker that times one build. Each build has a process of its own: in one process, two builds
// would share any library or Python module of the same name, and so could be timing the same code.
#pragma once

#include "stridecheck/conformance/judge/judge.hpp"
#include "stridecheck/perf/contender.hpp"

namespace stridecheck::perf {

/// The pace of a build's next sample, from the seconds of both builds' samples so far, or 0 before the first.
/// A shared L3 can take twenty calls to fill, so a sample of fewer calls is slower for each. Both builds
/// therefore make equally many, unless one is so much slower that this cannot matter.
double shared_pace(std::span<const double> own, std::span<const double> other);

class TimedCase {
 public:
  /// `file` holds its prepared memory.
  TimedCase(const Backend& backend, const std::string& file, const std::string& line);

  conformance::Outcome start(const conformance::JudgeOptions& options);
  conformance::Outcome verify(conformance::JudgeOptions options) const;
  /// The seconds of one call.
  double sample(const conformance::JudgeOptions& options, int core, double pace_seconds);

 private:
  Case steps_;
  conformance::CaseMemory host_;
  conformance::BackendMemory memory_;
  Contender calls_;
};

}  // namespace stridecheck::perf
