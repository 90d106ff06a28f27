#include "stridecheck/conformance/mutants/mutants.hpp"

#include <gtest/gtest.h>

#include <set>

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
    const Results results = check(backend, CaseSource::generated({{&op_of(mutant.op)}, {mutant.dtype}}, seed),
                                  {.found = remember});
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

TEST(Mutants, CoverEveryClassOfFault) {
  std::set<FaultClass> covered{FaultClass::dense, FaultClass::random_layout};
  for (const Mutant& mutant : mutants::all_mutants()) covered.insert(mutant.fault);
  EXPECT_EQ(covered.size(), fault_class_names.size());
}

}  // namespace
}  // namespace stridecheck::conformance
