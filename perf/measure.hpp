// Times one case on several backends and on the machine's limit, in alternation. Times from
// different moments differ by tens of percent on a shared machine; neighbours agree far better.
#pragma once

#include "stridecheck/conformance/judge/outcome.hpp"
#include "stridecheck/core/backend.hpp"
#include "stridecheck/core/case.hpp"
#include "stridecheck/perf/sampler.hpp"

namespace stridecheck::perf {

struct MeasureOptions {
  int threads = 1;
  int rounds = 7;
  double sample_seconds = 0.01;  ///< Fast calls are repeated to fill this.
  /// For each backend, or for none: the outcome that it gets without being run.
  std::vector<std::optional<conformance::Outcome>> barred = {};
};

struct Timing {
  std::string name;
  conformance::Outcome outcome;
  std::vector<Run> samples;  ///< One a round. None unless it then passed the judge.
  bool on_host = false;      ///< A limit applies only to what was timed in the same memory.

  /// Medians over the rounds, of the time and of each round's own ratio.
  double seconds = 0;
  std::optional<double> ratio_to_best_peer;  ///< Above 1 is faster than every other backend.
  std::optional<double> share_of_limit;      ///< Of the streaming limit or the FMA peak, whichever binds.
  std::optional<double> share_of_peak;
};

struct Measurement {
  double bytes = 0;
  double flops = 0;
  std::vector<Timing> backends;
  /// For the first backend that was timed: streaming on the host, or a copy on its device.
  Timing limit;
  Timing peak;  ///< Multiply-adds. It has samples only for a float product.
};

/// For a case of one call.
Measurement measure(const Case& steps, std::span<const Backend> backends, const MeasureOptions& options);

/// One backend on each number of threads, all in the same rounds.
std::vector<Measurement> measure_scaling(const Case& steps, const Backend& backend,
                                         std::span<const int> threads, const MeasureOptions& options);

double median(std::vector<double> values);

}  // namespace stridecheck::perf
