// Takes single samples with Google Benchmark. Its own interleaving is random, and ratios need
// backends to alternate strictly, so the schedule is ours.
#pragma once

#include <benchmark/benchmark.h>

#include <string>

#include "stridecheck/core/dims.hpp"
#include "stridecheck/core/function_ref.hpp"

namespace stridecheck::perf {

using Run = benchmark::BenchmarkReporter::Run;

/// Times `iterations` calls of `work`, then `finish`, by the wall clock.
Run take_sample(FunctionRef<void()> work, FunctionRef<void()> finish, Index iterations);

/// Adds up what `timed_call` returns: its seconds, by a device's own clock.
Run take_device_sample(FunctionRef<double()> timed_call, Index iterations);

/// A run that records why there is no time.
Run failed_sample(const std::string& reason);

inline double seconds_per_call(const Run& run) {
  return run.real_accumulated_time / static_cast<double>(run.iterations);
}

/// Gives every backend its best conditions. Call it before one is loaded.
void prepare_process_for_timing();

/// Idle thread pools spin for a while, and would take a core from the next backend.
void wait_for_idle_threads();

}  // namespace stridecheck::perf
