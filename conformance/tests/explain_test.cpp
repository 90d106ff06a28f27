#include <gmock/gmock.h>

#include "stridecheck/conformance/explain/causes.hpp"
#include "stridecheck/conformance/explain/shrink.hpp"
#include "support.hpp"

namespace stridecheck::conformance {
namespace {

struct Expectation {
  const char* mutant;
  const char* line;
  const char* passes;
};

class Explained : public testing::TestWithParam<Expectation> {};

TEST_P(Explained, AsOneCauseWithASmallCase) {
  const Profile backend = test_backend("mutants", GetParam().mutant);
  const Step step = parse_case(GetParam().line).steps.back();
  const CaseSource source = CaseSource::generated(backend, {{step.op}, {step.dtype}}, 1, 700);
  const Results results = check(backend, source);
  const std::vector<Cause> causes = explain(backend, source, results, {}).causes;
  ASSERT_EQ(causes.size(), 1);
  EXPECT_EQ(causes[0].line, GetParam().line);
  EXPECT_THAT(causes[0].passes_texts(), testing::ElementsAre(GetParam().passes));
  EXPECT_EQ(std::ssize(causes[0].members), results.total().failures(false));
  EXPECT_EQ(Worker(backend, {}).judge(causes[0].line).detail, causes[0].outcome.detail);
}

INSTANTIATE_TEST_SUITE_P(
    Mutants, Explained,
    testing::Values(
        Expectation{"inner_stride_of_b_ignored", "add_mul f32 out=[2] a=[2] b=[2]:[2] data=ramp",
                    "when b is dense"},
        Expectation{"aligned_load_of_b", "sub f32 a=[8] b=[8]+1 data=ramp", "when b has no offset"},
        Expectation{"overlapping_tail_in_place", "add_scalar f32 x=[9] out=x value=2 data=ramp",
                    "when no operands share memory"},
        Expectation{"list_capped", "cat f32 xs=[1]*1025 data=ramp", "with two inputs"},
        Expectation{"no_depth_leaves_out", "matmul i32 a=[0] b=[0] data=ramp", "when no axis is empty"},
        Expectation{"stale_strides",
                    "gelu f32 x=[2,2]@s0 out=[2,2]@s1; gelu f32 x=[2,2]:[1,2]@s0 out=[2,2]@s1 seed=1",
                    "without the call before it"}),
    [](const auto& parameter) { return parameter.param.mutant; });

TEST(Shrink, AsksOnlyOfCasesThatReadBack) {
  for (const Op& op : op_table) {
    const Generator generator(op, dtype_for(op, DType::f32), 4);
    for (Index i = 0; i < 22; ++i) {
      Random coin(static_cast<std::uint64_t>(i));
      const Case original = parse_case(to_line(generator.at(i).steps)).steps;
      if (original[0].inputs.size() > 20) continue;
      int asked = 0;
      shrink(original,
             [&](const Case& steps) {
               EXPECT_NO_THROW(parse_case(to_line(steps))) << to_line(steps);
               return ++asked < 100 && coin.one_in(4);
             },
             {.keeps_ends = i % 2 == 0});
    }
  }
}

TEST(Shrink, StaysInsideWhatTheBackendAccepts) {
  const Backend mutant = test_backend("mutants", "inner_stride_of_b_ignored");
  BackendSpec spec(mutant.name());
  spec.accepts = "rank == 2, shape[-1] % 8 == 0";
  const Profile backend = probe(spec);
  const CaseSource source = CaseSource::generated(backend, {{&op_named("add_mul")}, {DType::f32}}, 1, 700);
  const std::vector<Cause> causes = explain(backend, source, check(backend, source), {}).causes;
  ASSERT_FALSE(causes.empty());
  EXPECT_EQ(parse_case(causes[0].line).steps[0].outputs[0].shape, (Dims{1, 8}));
}

}  // namespace
}  // namespace stridecheck::conformance
