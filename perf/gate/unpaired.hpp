// Compares two stored runs of `bench`. Their samples are not pairs, so only a large change can be told
// from the machine's own.
#pragma once

#include <map>

#include "stridecheck/perf/gate/comparison.hpp"

namespace stridecheck::perf {

struct StoredCase {
  std::string workload;
  std::string line;
  conformance::Outcome outcome = {conformance::Verdict::unsupported, "this run does not have it"};
  std::vector<double> seconds = {};
  /// The samples of the machine's limits, by name. Their code is the same in both runs.
  std::map<std::string, std::vector<double>> controls = {};
};

struct StoredRun {
  Build build;
  std::map<std::string, std::string> machine;  ///< What has to be equal for times to be comparable.
  std::vector<StoredCase> cases;
};

Comparison compare_runs(const StoredRun& baseline, const StoredRun& candidate, double threshold);

}  // namespace stridecheck::perf
