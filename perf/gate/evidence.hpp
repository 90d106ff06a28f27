// The statistics of one case. A pass is a run of paired samples in two fresh processes.
//
// Where code and scratch happen to lie can favour one process for as long as it lives, and more pairs
// do not average that out. So one pass can clear a case, but only the spread between passes can show
// a change. docs/regressions.md states the rules.
#pragma once

#include "stridecheck/perf/gate/comparison.hpp"

namespace stridecheck::perf {

inline constexpr int most_passes = 16;

struct Judgement {
  Change change = Change::inconclusive;
  Interval interval;
  bool wants_more = false;
};

/// `cases` is the number that are being judged in all, which share one chance of a false alarm.
Judgement weigh(const std::vector<std::vector<double>>& passes, double threshold, std::size_t cases);

}  // namespace stridecheck::perf
