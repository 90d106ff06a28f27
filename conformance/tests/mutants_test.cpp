#include "stridecheck/conformance/mutants/mutants.hpp"

#include <gtest/gtest.h>

#include "stridecheck/conformance/run/check.hpp"
#include "support.hpp"

namespace stridecheck::conformance {
namespace {

using mutants::Mutant;

class Planted : public testing::TestWithParam<Mutant> {};

TEST_P(Planted, IsCaughtByItsOwnClassAndReplays) {
  const Mutant& mutant = GetParam();
  const Backend backend = test_backend("mutants", mutant.name);
  for (const std::uint64_t seed : {1, 2, 3}) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    std::optional<Finding> first;
    const auto remember = [&](const Finding& finding) {
      if (!first && finding.job.purpose == name_of(mutant.fault) &&
          is_failure(finding.outcome.verdict, false)) {
        first = finding;
      }
    };
    const Results results =
        check(backend, CaseSource::brief({{&op_of(mutant.op)}, {mutant.dtype}}, seed), {.found = remember});
    if (!first) FAIL() << "no case of its class caught it";
    EXPECT_GT(results.total().count(Verdict::pass), results.total().evidence() / 4)
        << "the fault is not narrow";

    const Outcome replayed = Worker(backend, {}).judge(first->job.line);
    EXPECT_EQ(replayed.verdict, first->outcome.verdict) << first->job.line;
    EXPECT_EQ(replayed.detail, first->outcome.detail) << first->job.line;
  }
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
