#include "stridecheck/core/custom_op.hpp"

#include <gmock/gmock.h>

#include "stridecheck/core/case_line.hpp"

namespace stridecheck {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(CustomOp, InfersItsOutputsFromTheSymbols) {
  define_op(
      "heads(at: i64[T] < P, x: [..., T, H*D], table: f32[P, D]) -> (out: [..., H, T, D], top: f64[...])");
  const CaseLine line = parse_case("heads f16 top=[2]:[3] at=[5] x=[2,5,12] table=[7,4]");
  const Step& step = line.steps[0];
  EXPECT_EQ(step.outputs[0].shape, (Dims{2, 3, 5, 4}));
  EXPECT_EQ(step.outputs[0].dtype, DType::f16);
  EXPECT_EQ(step.outputs[1].dtype, DType::f64);
  EXPECT_EQ(to_line(line.steps), "heads f16 at=[5] x=[2,5,12] table=[7,4] top=[2]:[3]");

  EXPECT_THAT([] { parse_case("heads f16 at=[5] x=[2,5,13] table=[7,4]"); },
              ThrowsMessage<InputError>(HasSubstr("x has shape [2,5,13]")));
  EXPECT_THAT([] { parse_case("heads f16 at=[5] x=[5,8] table=f16[7,4]"); },
              ThrowsMessage<InputError>(HasSubstr("must be f32[7,4]")));
  EXPECT_THAT([] { parse_case("heads f16 at=[5] x=[5,8] table=[0,4]"); },
              ThrowsMessage<InputError>(HasSubstr("at has nothing to index")));
  EXPECT_THAT([] { parse_case("fuse_unary f32 x=[5] outer=add inner=heads"); },
              ThrowsMessage<InputError>(HasSubstr("not a built-in op")));
}

TEST(CustomOp, RefusesADefinitionThatCannotWork) {
  for (const auto& [definition, message] :
       std::map<const char*, const char*>{{"add(x: [n]) -> (out: [n])", "built-in"},
                                          {"f(x: [a*b]) -> (out: [a])", "do not tell a"},
                                          {"f(x: [n]) -> (out: [m])", "do not tell m"},
                                          {"f(x: [n]) -> (out: [..., n])", "no input has"},
                                          {"f(x: [n]) -> (x: [n])", "x is taken"},
                                          {"f(seed: [n]) -> (out: [n])", "seed is taken"},
                                          {"f(x: [n] < n) -> (out: [n])", "integer dtype"},
                                          {"f(x: [n + 1]) -> (out: [n])", "expected ']'"}}) {
    EXPECT_THAT([text = definition] { define_op(text); }, ThrowsMessage<InputError>(HasSubstr(message)));
  }
}

}  // namespace
}  // namespace stridecheck
