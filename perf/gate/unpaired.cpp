#include "stridecheck/perf/gate/unpaired.hpp"

#include <algorithm>

#include "stridecheck/perf/measure.hpp"

namespace stridecheck::perf {
namespace {

/// The same code differs by this much between runs on a shared machine.
constexpr double usual_drift = 4.0 / 3;

/// With fewer, a run says nothing of its own noise.
constexpr std::size_t least_samples = 3;

using Pairs = std::vector<std::pair<StoredCase, StoredCase>>;

Pairs match(const StoredRun& baseline, const StoredRun& candidate) {
  Pairs pairs;
  std::map<std::pair<std::string, std::string>, std::size_t> places;
  for (const StoredRun* run : {&baseline, &candidate}) {
    for (const StoredCase& stored : run->cases) {
      // A file may be renamed, but the same line on another number of threads is another case.
      const std::string threads = stored.workload.starts_with("threads: ") ? stored.workload : "";
      const auto [place, is_new] = places.try_emplace({threads, stored.line}, pairs.size());
      if (is_new) pairs.push_back({{stored.workload, stored.line}, {stored.workload, stored.line}});
      (run == &baseline ? pairs[place->second].first : pairs[place->second].second) = stored;
    }
  }
  return pairs;
}

/// The factor by which the machine's own limits moved between the runs.
double drift_of(const StoredCase& before, const StoredCase& after) {
  std::optional<double> drift;
  for (const auto& [name, seconds] : before.controls) {
    if (!after.controls.contains(name)) continue;
    const double ratio = median(after.controls.at(name)) / median(seconds);
    drift = std::max({drift.value_or(1), ratio, 1 / ratio});
  }
  return drift.value_or(usual_drift);
}

void weigh_times(const StoredCase& before, const StoredCase& after, double threshold, ComparedCase& result) {
  result.baseline_seconds = median(before.seconds);
  result.candidate_seconds = median(after.seconds);
  const auto [least_before, most_before] = std::ranges::minmax(before.seconds);
  const auto [least_after, most_after] = std::ranges::minmax(after.seconds);
  const auto widened = [&](double drift) {
    return Interval{result.candidate_seconds / result.baseline_seconds, least_after / most_before / drift,
                    most_after / least_before * drift};
  };
  const double drift = drift_of(before, after);
  const Interval seen = widened(drift);
  const Interval wide = widened(std::max(drift, usual_drift));
  result.interval = wide;
  if (std::min(before.seconds.size(), after.seconds.size()) < least_samples) return;
  if (wide.low > 1 && wide.ratio > 1 + threshold) result.change = Change::slower;
  if (wide.high < 1 && wide.ratio < 1 / (1 + threshold)) result.change = Change::faster;
  if (seen.lies_within(threshold)) {
    result.change = Change::same;
    result.interval = seen;
  }
}

}  // namespace

Comparison compare_runs(const StoredRun& baseline, const StoredRun& candidate, double threshold) {
  Comparison comparison{baseline.build, candidate.build, threshold, false};
  for (const auto& [property, value] : baseline.machine) {
    if (candidate.machine.at(property) == value) continue;
    comparison.notes.push_back(
        fmt::format("The machines differ, so times cannot be compared: {} was {}, and is {}.", property,
                    value, candidate.machine.at(property)));
  }
  const bool one_machine = comparison.notes.empty();
  for (const auto& [before, after] : match(baseline, candidate)) {
    ComparedCase& result = comparison.cases.emplace_back(ComparedCase{after.workload, after.line});
    if (const auto change = change_of(before.outcome.verdict, after.outcome.verdict, false)) {
      result.change = *change;
      if (change != Change::added) {
        result.detail = fmt::format("{}: {}", name_of(after.outcome.verdict), after.outcome.detail);
      }
    } else if (one_machine) {
      weigh_times(before, after, threshold, result);
    }
  }
  if (one_machine && comparison.count(Change::inconclusive) > 0) {
    comparison.notes.emplace_back(
        "Noise between the two runs prevents a verdict on some cases. To see a change of less than a third, "
        "compare the two builds themselves.");
  }
  return comparison;
}

}  // namespace stridecheck::perf
