// No false alarms. STRIDECHECK_SEED and STRIDECHECK_COUNT give a longer or different run.
#include <gtest/gtest.h>

#include "stridecheck/conformance/run/check.hpp"
#include "support.hpp"

namespace stridecheck::conformance {
namespace {

class Honest : public testing::TestWithParam<std::string> {};

TEST_P(Honest, IsNeverWrong) {
  const Backend backend = test_backend("honest", GetParam());
  const std::uint64_t seed =
      hash(static_cast<std::uint64_t>(number_from_environment("STRIDECHECK_SEED").value_or(1)), GetParam());
  Selection selection{.dtypes = {DType::f16, DType::bf16, DType::f32, DType::f64}};
  for (const Op& op : op_table) {
    if (accumulates(op)) selection.ops.push_back(&op);
  }
  const Results results =
      check(backend, CaseSource::brief(selection, seed, number_from_environment("STRIDECHECK_COUNT")));
  for (const Finding& finding : results.findings()) {
    EXPECT_EQ(finding.outcome.verdict, Verdict::imprecise)
        << describe({backend.name(), 1}, finding.job.line, finding.outcome);
  }
  EXPECT_GT(results.total().count(Verdict::pass), 10 * results.total().count(Verdict::imprecise));
}

INSTANTIATE_TEST_SUITE_P(Methods, Honest, testing::ValuesIn(test_backend("honest", "").variants()),
                         [](const auto& parameter) { return parameter.param; });

TEST(Bounds, ALongSequentialSumIsImpreciseButNotWrong) {
  const Backend backend = test_backend("honest", "sequential");
  EXPECT_EQ(Worker(backend, {}).judge("sum f32 x=[7,65536] axes=1 data=constant").verdict,
            Verdict::imprecise);
}

TEST(Relaxations, TheFailureNamesTheDeclarationThatExplainsIt) {
  const auto detail = [](const char* mutant, const char* line) {
    const Backend backend = test_backend("mutants", mutant);
    return Worker(backend, {}).judge(line).detail;
  };
  EXPECT_TRUE(
      detail("matmul_in_tf32", "matmul f32 a=[9,8] b=[8,9]").ends_with("declaring SC_TF32 would explain it"));
  EXPECT_TRUE(detail("sum_in_f16", "sum f16 x=[9,1024] axes=1")
                  .ends_with("declaring SC_HALF_ACCUMULATION would explain it"));
  EXPECT_EQ(detail("sum_drops_a_term", "sum f32 x=[65536] data=probe").find("declaring"), std::string::npos);
}

}  // namespace
}  // namespace stridecheck::conformance
