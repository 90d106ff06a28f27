// The ops of a transformer, on values worked out by hand. ONNX's tests have the ordinary cases.
#include <gmock/gmock.h>

#include <numbers>

#include "support.hpp"

namespace stridecheck::reference {
namespace {

auto close_to(const Values& values) { return testing::Pointwise(testing::DoubleNear(1e-6), values); }

/// With q = 0, each result is the mean of the values in its band.
Values means_in_band(std::string_view sizes_and_attributes, const Values& v) {
  return answers(fmt::format("attention f32 {}", sizes_and_attributes), {Values(9), Values(9), v});
}

TEST(Attention, PlacesItsBand) {
  const auto few_queries = [](const char* attributes) {
    return means_in_band(fmt::format("q=[1,1,2,1] k=[1,1,4,1] v=[1,1,4,1] {}", attributes), {1, 3, 8, 20});
  };
  EXPECT_THAT(few_queries(""), close_to({8, 8}));
  EXPECT_THAT(few_queries("causal=top_left"), close_to({1, 2}));
  EXPECT_THAT(few_queries("causal=bottom_right"), close_to({4, 8}));
  EXPECT_THAT(few_queries("causal=bottom_right window_left=1"), close_to({5.5, 14}));
  EXPECT_THAT(few_queries("window_left=0 window_right=1"), close_to({2, 5.5}));
  EXPECT_THAT(means_in_band("q=[1,1,3,1] k=[1,1,2,1] v=[1,1,2,1] causal=bottom_right", {1, 3}),
              close_to({0, 1, 2}));
}

TEST(Attention, GivesNeighbouringHeadsOneKeyHead) {
  EXPECT_THAT(means_in_band("q=[1,4,1,1] k=[1,2,1,1] v=[1,2,1,1]", {5, 7}), close_to({5, 5, 7, 7}));
}

TEST(Attention, CapsAScoreBeforeItsMask) {
  // The scores are 2 and 0 once capped, and the mask makes them 0 and log(3).
  EXPECT_THAT(answers("attention f64 q=[1,1,1,1] k=[1,1,2,1] v=[1,1,2,1] mask=[2] softcap=2",
                      {{1}, {1000, 0}, {4, 8}, {-2, std::log(3.0)}}),
              close_to({7}));
}

TEST(Rope, PairsChannelsEitherWayAndCopiesTheRest) {
  const std::vector<Values> quarter_and_none{{1, 2, 3, 4, 5}, {0, 1}, {1, 0}};
  EXPECT_THAT(answers("rope f32 x=[5] cos=[2] sin=[2]", quarter_and_none), close_to({-3, 2, 1, 4, 5}));
  EXPECT_THAT(answers("rope f32 x=[5] cos=[2] sin=[2] pairs=interleaved", quarter_and_none),
              close_to({-2, 1, 3, 4, 5}));
}

TEST(RowOps, OfATransformer) {
  constexpr double ln2 = std::numbers::ln2;
  EXPECT_THAT(answers("glu f32 gate=[2] up=[2] act=relu", {{-1, 2}, {5, -3}}), close_to({0, -6}));
  EXPECT_THAT(answers("add_rms_norm f32 x=[2] residual=[2] weight=[2] eps=0 weight_offset=1",
                      {{1, 3}, {0, 4}, {4, 9}}),
              close_to({1, 14}));
  const Values logits{0, 0, ln2, 5, 5, 5};
  EXPECT_THAT(answers("cross_entropy f64 x=[2,3] target=[2]", {logits, {2, -100}}), close_to({ln2, 0}));
  EXPECT_THAT(answers("cross_entropy f64 x=[2,3] target=[2] smoothing=0.75 ignore_index=1", {logits, {2, 1}}),
              close_to({1.5 * ln2, 0}));
}

TEST(Indexing, TakesWholeSlices) {
  EXPECT_THAT(answers("topk f32 x=[4] k=2", {{1, 7, NAN, 3}}), testing::ElementsAre(testing::IsNan(), 7));
  EXPECT_THAT(answers("gather i8 x=[2,2] index=i32[3] axis=1", {{1, 2, 3, 4}, {1, 1, 0}}),
              close_to({2, 2, 1, 4, 4, 3}));
  EXPECT_THAT(answers("scatter_add f32 out=[3] index=[3] x=[3]", {{2, 0, 2}, {1, 2, 4}, {10, 20, 30}}),
              close_to({12, 20, 35}));
}

TEST(Quantize, RoundsTiesToEvenInEachGroup) {
  EXPECT_THAT(answers("quantize f32 x=[6] to=i8 group=3", {{127, 2.5, -3.5, -254, 3, 0}}),
              close_to({127, 2, -4, -127, 2, 0}));
  EXPECT_THAT(answers("quantize f32 x=[3] to=e4m3", {{224, 8.5, 9.5}}), close_to({448, 16, 20}));
}

TEST(ScaledMatmul, ScalesEachBlockAndEndsWithAShortOne) {
  EXPECT_THAT(answers("scaled_matmul e4m3 a=[1,3] b=[3,2] a_scale=[1,2] b_scale=[2] bias=[2]",
                      {{1, 2, 3}, {1, 1, 1, 0, 1, 1}, {1, 10}, {1, 0.5}, {100, 200}}),
              close_to({133, 215.5}));
}

}  // namespace
}  // namespace stridecheck::reference
