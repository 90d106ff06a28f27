// Measurements in Google Benchmark's JSON format. docs/results.md lists what is added to it.
#pragma once

#include <map>

#include "stridecheck/core/case_line.hpp"
#include "stridecheck/perf/measure.hpp"

namespace stridecheck::perf {

class BenchmarkJson {
 public:
  /// `context` joins what Google Benchmark says of the machine. Make one in a process.
  explicit BenchmarkJson(const std::map<std::string, std::string>& context);

  /// Where a case is timed on several numbers of threads, `swept_threads` tells its entries apart.
  void add(const std::string& workload, const CaseLine& line, const Measurement& measurement,
           std::optional<int> swept_threads = {});

  std::string text() const;

 private:
  void add_runs(const std::string& workload, const std::string& name, const Measurement& measurement,
                const Timing& timing);

  std::vector<Run> runs_;
  std::int64_t families_ = 0;
};

}  // namespace stridecheck::perf
