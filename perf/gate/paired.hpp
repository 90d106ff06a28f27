// Compares two builds by timing them in turns, on the same memory.
#pragma once

#include <functional>

#include "stridecheck/conformance/run/profile.hpp"
#include "stridecheck/perf/gate/comparison.hpp"
#include "stridecheck/perf/workloads.hpp"

namespace stridecheck::perf {

struct PairedOptions {
  int threads = 1;
  int timeout_seconds = 60;
  int pairs = 16;  ///< In each pass.
  double threshold = 0.05;
  bool strict = false;
  std::function<void(int pass, std::size_t cases)> starting = {};
  std::function<void(const ComparedCase&)> settled = {};
};

/// If it is interrupted, the cases that had no verdict yet are inconclusive.
Comparison compare_builds(const conformance::Profile& baseline, const conformance::Profile& candidate,
                          std::span<const Workload> workloads, const PairedOptions& options);

}  // namespace stridecheck::perf
