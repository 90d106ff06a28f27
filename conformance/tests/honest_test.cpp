// No false alarms.
#include <gtest/gtest.h>

#include "in_process.hpp"
#include "stridecheck/conformance/generate/cost.hpp"
#include "stridecheck/conformance/mutants/plain_kernels.hpp"
#include "stridecheck/conformance/run/results.hpp"
#include "stridecheck/conformance/run/worker.hpp"

namespace stridecheck::conformance {
namespace {

std::vector<const Op*> accumulating_ops() {
  std::vector<const Op*> ops = all_ops();
  std::erase_if(ops, [](const Op* op) { return !mutants::has_plain_kernel(*op); });
  return ops;
}

class Honest : public testing::TestWithParam<const Op*> {};

TEST_P(Honest, AreNeverWrongButWhereASerialSumIsUseless) {
  std::vector<Backend> methods;
  for (const std::string& name : test_backend("honest", "").variants()) {
    methods.push_back(test_backend("honest", name));
  }
  Tally tally;
  for (const DType dtype : {DType::f16, DType::bf16, DType::f32, DType::f64}) {
    const Generator generator(*GetParam(), dtype, test_seed());
    for (Index i = 0; i < sample_size(generator); ++i) {
      const Case steps = generator.at(i).steps;
      const std::vector<Outcome> outcomes = judge_in_process(methods, steps, 1);
      for (std::size_t method = 0; method < methods.size(); ++method) {
        tally.add(outcomes[method]);
        const std::string& name = methods[method].name();
        const bool is_serial = !name.ends_with("pairwise") && !name.ends_with("lanes_fma");
        if (is_serial && outcomes[method].signs.is_serial_sum) continue;
        EXPECT_FALSE(is_failure(outcomes[method].verdict, false))
            << describe({name, 1}, to_line(steps), outcomes[method]);
      }
    }
  }
  EXPECT_GT(tally.count(Verdict::pass), 10 * tally.count(Verdict::imprecise));
}

INSTANTIATE_TEST_SUITE_P(Methods, Honest, testing::ValuesIn(accumulating_ops()),
                         [](const auto& parameter) { return std::string(parameter.param->name); });

/// All but the last round only their weights, and must not even be imprecise.
TEST(FlashAttention, PassesInEveryFloatDtype) {
  std::vector<Backend> methods;
  for (const std::string& name : test_backend("honest", "").variants())
    methods.push_back(test_backend("honest", name));
  for (const DType dtype : dtypes::floats.members()) {
    const Generator generator(op_of(OpId::attention), dtype, test_seed());
    for (Index i = 0; i < sample_size(generator); ++i) {
      const Case steps = generator.at(i).steps;
      if (!is_full_run() && cost_of(steps) > light_cost) continue;
      const std::vector<Outcome> outcomes = judge_in_process(methods, steps, 1);
      for (std::size_t method = 0; method < methods.size(); ++method) {
        EXPECT_FALSE(is_failure(outcomes[method].verdict, method + 1 < methods.size()))
            << describe({methods[method].name(), 1}, to_line(steps), outcomes[method]);
      }
    }
  }
}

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
