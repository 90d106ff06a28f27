#include "stridecheck/perf/gate/evidence.hpp"

#include <algorithm>
#include <boost/math/distributions/binomial.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>

#include "stridecheck/perf/measure.hpp"

namespace stridecheck::perf {
namespace {

/// Of a false alarm in a whole run, and of each case's interval missing its true ratio.
constexpr double risk = 0.01;

/// `same` may reach this many thresholds. Without the overlap, a change of just the threshold would never
/// get a verdict.
constexpr double overlap = 1.5;

constexpr std::size_t least_passes = 3;

/// From order statistics, which need no assumption about the noise.
Interval median_interval(std::vector<double> ratios) {
  std::ranges::sort(ratios);
  const boost::math::binomial heads(static_cast<double>(ratios.size()), 0.5);
  std::size_t rank = 0;
  while (2 * cdf(heads, rank) <= risk) ++rank;
  if (rank == 0) return {median(ratios), 0, INFINITY, 1 - risk};
  return {median(ratios), ratios[rank - 1], ratios[ratios.size() - rank], 1 - risk};
}

/// The logarithms of the passes' medians.
struct Spread {
  explicit Spread(const std::vector<std::vector<double>>& passes)
      : count(static_cast<double>(passes.size())) {
    for (const auto& pass : passes) mean += std::log(median(pass)) / count;
    for (const auto& pass : passes) deviation = std::hypot(deviation, std::log(median(pass)) - mean);
    deviation /= std::sqrt(count - 1);
  }

  Interval interval(double chance_of_missing) const {
    const double t = quantile(complement(boost::math::students_t(count - 1), chance_of_missing / 2));
    const double margin = t * deviation / std::sqrt(count);
    return {std::exp(mean), std::exp(mean - margin), std::exp(mean + margin), 1 - chance_of_missing};
  }

  double count;
  double mean = 0;
  double deviation = 0;
};

}  // namespace

Judgement weigh(const std::vector<std::vector<double>>& passes, double threshold, std::size_t cases) {
  if (passes.size() == 1) {
    const Interval interval = median_interval(passes.front());
    const bool clear = interval.lies_within(threshold);
    return {clear ? Change::same : Change::inconclusive, interval, !clear};
  }
  const Spread spread(passes);
  const Interval plain = spread.interval(risk);
  if (passes.size() < least_passes) return {Change::inconclusive, plain, true};

  if (std::abs(spread.mean) > std::log1p(threshold)) {
    // Each look at each case is a chance of a false alarm.
    const Interval strict = spread.interval(risk / static_cast<double>(cases) / most_passes);
    if (strict.low > 1) return {Change::slower, strict};
    if (strict.high < 1) return {Change::faster, strict};
  } else if (plain.lies_within(overlap * threshold)) {
    return {Change::same, plain};
  }
  const bool hopeless =
      passes.size() > least_passes + 1 && spread.deviation > std::max(3 * threshold, std::abs(spread.mean));
  return {Change::inconclusive, plain, !hopeless && passes.size() < most_passes};
}

}  // namespace stridecheck::perf
