// Measurements in Google Benchmark's JSON format. docs/results.md lists what is added to it.
#pragma once

#include <map>

#include "stridecheck/perf/measure.hpp"

namespace stridecheck::perf {

class BenchmarkJson {
 public:
  void add(const std::string& workload, const std::string& line, const Measurement& measurement);

  /// `context` joins what Google Benchmark says of the machine. Call it once in a process.
  std::string finish(const std::map<std::string, std::string>& context) const;

 private:
  void add_runs(const std::string& workload, const std::string& line, const Measurement& measurement,
                const Timing& timing);

  std::vector<Run> runs_;
  std::int64_t families_ = 0;
};

}  // namespace stridecheck::perf
