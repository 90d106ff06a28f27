#pragma once

#include "stridecheck/core/case_line.hpp"

namespace stridecheck::perf {

struct Workload {
  std::string name;  ///< A file's stem, or as docs/results.md says for a sweep.
  std::vector<CaseLine> cases;
};

/// Throws InputError for a line of several calls, which cannot be timed.
Workload read_workload(const std::filesystem::path& path);

/// How often a program made this call, if its comment is `# calls: N`.
std::optional<Index> calls_of(const CaseLine& line);

/// The files of perf/workloads/.
std::vector<Workload> built_in_workloads();

/// A few calls, each at sizes from inside L1 to far outside L3.
std::vector<Workload> size_sweeps();

/// The named fused ops, on one layout in each workload.
std::vector<Workload> layout_grid();

/// Calls to time on each number of threads.
Workload thread_sweep();

}  // namespace stridecheck::perf
