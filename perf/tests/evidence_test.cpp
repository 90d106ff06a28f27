// The gate's rules, on simulated times.
#include "stridecheck/perf/gate/evidence.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <map>

#include "stridecheck/conformance/data/random.hpp"
#include "stridecheck/perf/gate/timer.hpp"

namespace stridecheck::perf {
namespace {

constexpr double threshold = 0.05;
constexpr int cases = 500;

struct Noise {
  double of_pair;
  double of_process;  ///< The same for all the pairs of a pass.
};

double normal(conformance::Random& random) {
  const double radius = std::sqrt(-2 * std::log(1 - random.fraction()));
  return radius * std::cos(2 * M_PI * random.fraction());
}

/// One pair in ten is also thrown off by a factor of three.
std::map<Change, int> verdicts_on(double ratio, Noise noise) {
  conformance::Random random(1);
  std::map<Change, int> verdicts;
  for (int i = 0; i < cases; ++i) {
    std::vector<std::vector<double>> passes;
    Judgement judgement;
    do {
      const double bias = noise.of_process * normal(random);
      for (double& pair : passes.emplace_back(16)) {
        pair = ratio * std::exp(bias + noise.of_pair * normal(random));
        if (random.one_in(10)) pair *= random.pick({3.0, 1 / 3.0});
      }
      judgement = weigh(passes, threshold, cases);
    } while (judgement.wants_more);
    EXPECT_LE(passes.size(), most_passes);
    ++verdicts[judgement.change];
  }
  return verdicts;
}

TEST(Evidence, NoChangeRaisesNoAlarmAtAnyNoise) {
  for (const Noise noise : {Noise{0.01, 0}, Noise{0.01, 0.06}, Noise{0.1, 0.03}, Noise{0.6, 0.2}}) {
    std::map<Change, int> verdicts = verdicts_on(1, noise);
    EXPECT_EQ(verdicts[Change::slower] + verdicts[Change::faster], 0)
        << noise.of_pair << ' ' << noise.of_process;
  }
}

TEST(Evidence, ModerateNoiseGivesAVerdict) {
  constexpr Noise noise{0.04, 0.015};
  EXPECT_EQ(verdicts_on(1, noise)[Change::same], cases);
  EXPECT_EQ(verdicts_on(1.1, noise)[Change::slower], cases);
  EXPECT_EQ(verdicts_on(0.9, noise)[Change::faster], cases);
  EXPECT_LT(verdicts_on(1 + threshold, noise)[Change::inconclusive], cases / 50);
}

TEST(Evidence, HeavyNoiseDoesNotClearASlowdown) {
  std::map<Change, int> verdicts = verdicts_on(1.1, {0.6, 0.2});
  EXPECT_LE(verdicts[Change::same], cases / 100);
  EXPECT_GT(verdicts[Change::inconclusive], cases * 9 / 10);
}

TEST(Evidence, OneProcessCannotShowAChange) {
  const Judgement judgement = weigh({std::vector(100, 2.0)}, threshold, 1);
  EXPECT_EQ(judgement.change, Change::inconclusive);
  EXPECT_TRUE(judgement.wants_more);
}

TEST(Evidence, MoreCasesNeedMoreEvidence) {
  const std::vector<std::vector<double>> passes{{1.10}, {1.11}, {1.09}, {1.10}};
  EXPECT_EQ(weigh(passes, threshold, 1).change, Change::slower);
  EXPECT_EQ(weigh(passes, threshold, 100).change, Change::inconclusive);
}

TEST(Evidence, TheFirstIntervalIsOfOrderStatistics) {
  std::vector<double> ratios;
  for (int i = 1; i <= 16; ++i) ratios.push_back(i);
  // Two or fewer heads in 16 tosses have a chance of 0.0021, and three or fewer of 0.0106.
  const Interval interval = weigh({ratios}, threshold, 1).interval;
  EXPECT_EQ(interval.low, 3);
  EXPECT_EQ(interval.high, 14);
}

TEST(SharedPace, GivesBothBuildsEquallyManyCallsUnlessOneIsFarSlower) {
  const std::vector<double> fast{3, 2, 5};
  const std::vector<double> slow{7, 6};
  EXPECT_EQ(shared_pace(fast, slow), 2);
  EXPECT_EQ(shared_pace(slow, fast), 2);
  EXPECT_EQ(shared_pace(std::vector<double>{1000}, fast), 250);
  EXPECT_EQ(shared_pace({}, fast), 0);
}

}  // namespace
}  // namespace stridecheck::perf
