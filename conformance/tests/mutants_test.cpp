#include "stridecheck/conformance/mutants/mutants.hpp"

#include <gtest/gtest.h>

#include "stridecheck/conformance/generate/sample.hpp"
#include "stridecheck/conformance/run/check.hpp"
#include "support.hpp"

namespace stridecheck::conformance {
namespace {

using mutants::Mutant;

class Planted : public testing::TestWithParam<Mutant> {};

TEST_P(Planted, IsCaughtByItsOwnClassAndReplays) {
  const Mutant& mutant = GetParam();
  const Profile backend = test_backend("mutants", mutant.name);
  Worker worker(backend, {});
  for (std::uint64_t seed = 1; seed <= (is_full_run() ? 30 : 3); ++seed) {
    const Generator generator(op_of(mutant.op), mutant.dtype, seed);
    std::string line;
    Outcome outcome;
    for (Index i = 0; i < generator.light_size() && !is_failure(outcome.verdict, false); ++i) {
      if (generator.fault_at(i) != mutant.fault) continue;
      line = to_line(generator.at(i).steps);
      outcome = worker.judge(line);
    }
    ASSERT_TRUE(is_failure(outcome.verdict, false)) << "no case of its class caught it on seed " << seed;
    worker.stop();
    const Outcome replayed = worker.judge(line);
    EXPECT_EQ(replayed.verdict, outcome.verdict) << line;
    EXPECT_EQ(replayed.detail, outcome.detail) << line;
  }
  if (!mutant.is_narrow) return;
  const Tally some =
      check(backend, CaseSource::generated(backend, {{&op_of(mutant.op)}, {mutant.dtype}}, 1, 69)).total();
  EXPECT_GT(some.count(Verdict::pass), some.evidence() / 4) << "the fault is not narrow";
}

INSTANTIATE_TEST_SUITE_P(Mutants, Planted, testing::ValuesIn(mutants::all_mutants()),
                         [](const auto& parameter) { return std::string(parameter.param.name); });

TEST(Mutants, AreSeveralForEveryClassOfFault) {
  const std::vector<Mutant> all = mutants::all_mutants();
  EXPECT_GE(all.size(), 60);
  // The first class and the last two are kinds of case, and not of fault.
  for (std::size_t i = 1; i + 2 < fault_class_names.size(); ++i) {
    EXPECT_GE(std::ranges::count(all, static_cast<FaultClass>(i), &Mutant::fault), 3) << fault_class_names[i];
  }
}

}  // namespace
}  // namespace stridecheck::conformance
