#include <gmock/gmock.h>

#include <set>

#include "stridecheck/conformance/generate/sample.hpp"
#include "stridecheck/core/case_line.hpp"

namespace stridecheck::conformance {
namespace {

using testing::HasSubstr;

/// The default run's cases inside a domain, as they read back from their lines.
std::vector<Generated> generated(OpId id, std::string_view conditions) {
  const Domain domain(op_of(id), conditions);
  const Generator generator(op_of(id), dtype_for(op_of(id), DType::f32), 1, &domain);
  std::vector<Generated> inside;
  for (Index i = 0; i < generator.brief_size(); ++i) {
    const Generated made = generator.at(i);
    if (made.left_out_by == nullptr && !made.steps.empty())
      inside.push_back({parse_case(to_line(made.steps)).steps, made.fault});
  }
  EXPECT_GT(std::ssize(inside), generator.brief_size() / 3) << name_of(id) << ": " << conditions;
  return inside;
}

TEST(Domain, KeepsAProductInsideAndStillAwkward) {
  std::set<FaultClass> classes;
  for (const auto& [steps, fault, left_out_by, role] :
       generated(OpId::matmul, "rank <= 4, K % 32 == 0, inner_stride == 1, finite")) {
    classes.insert(fault);
    for (const Step& step : steps) {
      EXPECT_EQ(step.inputs[0].shape.back() % 32, 0) << to_line(steps);
      EXPECT_NE(step.data, Data::special);
      for (std::size_t i = 0; i < step.operand_count(); ++i) {
        const Operand& operand = step.operand(i);
        EXPECT_LE(operand.shape.size(), 4);
        EXPECT_TRUE(operand.shape.empty() || operand.strides.back() == 1) << to_line(steps);
      }
    }
  }
  EXPECT_THAT(classes,
              testing::IsSupersetOf({FaultClass::input_strides, FaultClass::output_strides, FaultClass::tail,
                                     FaultClass::accumulator, FaultClass::index_32, FaultClass::empty}));
  EXPECT_FALSE(classes.contains(FaultClass::non_finite));
}

TEST(Domain, PinsTheRankTheAxisAndTheOperands) {
  for (const Generated& made : generated(
           OpId::layer_norm,
           "rank == 2, axis == -1, shape[-1] % 8 == 0, shape[-1] <= 512, bias.absent, weight.present")) {
    const Step& step = made.steps.back();
    ASSERT_EQ(step.inputs.size(), 2) << to_line(made.steps);
    EXPECT_EQ(step.inputs[0].shape.size(), 2);
    EXPECT_EQ(step.inputs[1].shape.size(), 1);
    EXPECT_EQ(step.inputs[1].shape[0] % 8, 0);
    EXPECT_LE(step.inputs[1].shape[0], 512);
  }
}

TEST(Domain, ServesEveryOp) {
  for (const Op& op : op_table) {
    const bool has_fixed_rank =
        op.id == OpId::attention || op.id == OpId::cross_entropy || op.id == OpId::scaled_matmul;
    for (const char* conditions :
         {has_fixed_rank ? "rank <= 4" : "rank == 3", "dense, address % 16 == 0, shape[-1] % 4 == 0",
          "size > 0, stride > 0, distinct"}) {
      const Domain domain(op, conditions);
      for (const Generated& made : generated(op.id, conditions)) {
        EXPECT_EQ(domain.broken_by(made.steps), nullptr) << to_line(made.steps);
      }
    }
  }
}

TEST(Domain, MovesTiedDimensionsTogetherAndKeepsLongRows) {
  for (const char* conditions : {"d in [64,128], e == d", "d == e, e == 128, h == g, l == s, s % 64 == 0"}) {
    const Domain domain(op_of(OpId::attention), conditions);
    const Generator generator(op_of(OpId::attention), DType::bf16, 1, &domain);
    Index long_probes = 0;
    for (Index i = 0; i < generator.brief_size() && long_probes < 2; ++i) {
      if (generator.fault_at(i) != FaultClass::accumulator) continue;
      const Generated made = generator.at(i);
      if (made.left_out_by != nullptr || made.steps.empty()) continue;
      const Step& step = made.steps.back();
      long_probes += step.data == Data::probe && step.inputs[1].shape[2] >= 1024 ? 1 : 0;
    }
    EXPECT_EQ(long_probes, 2) << conditions;
  }
}

TEST(Domain, CountsNoDenseCaseAsAnAwkwardOne) {
  for (const Generated& made : generated(OpId::neg, "dense, distinct")) {
    EXPECT_THAT(made.fault, testing::Not(testing::AnyOf(FaultClass::input_strides, FaultClass::zero_stride,
                                                        FaultClass::aliasing)))
        << to_line(made.steps);
  }
}

TEST(Domain, NamesWhatItCannotRead) {
  for (const auto& [text, message] :
       std::map<const char*, const char*>{{"rank = 2", "expected ==, !="},
                                          {"y.dense", "no operand y"},
                                          {"size == 9223372036854775807", "within 2^60"},
                                          {"rnak == 2", "'rnak' is no attribute"},
                                          {"axis < 2", "==, != or in only"},
                                          {"address % 128 == 0", "up to 64"},
                                          {"dense finite", "expected ','"}}) {
    EXPECT_THAT([given = text] { Domain(op_named("softmax"), given); },
                testing::ThrowsMessage<InputError>(HasSubstr(message)));
  }
}

}  // namespace
}  // namespace stridecheck::conformance
