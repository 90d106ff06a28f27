#include <gtest/gtest.h>

#include "stridecheck/core/case_line.hpp"
#include "stridecheck/impl/plan/aliasing.hpp"
#include "stridecheck/impl/plan/boxes.hpp"
#include "stridecheck/impl/plan/product.hpp"
#include "stridecheck/impl/plan/row_tiling.hpp"
#include "stridecheck/impl/plan/tiling.hpp"

namespace stridecheck::plan {
namespace {

alignas(cache_line_bytes) std::array<std::byte, 1 << 16> memory;

/// Every operand starts at the same address, unless it has an offset.
BoundCall call_of(const Step& step) {
  std::vector<void*> addresses;
  for (std::size_t i = 0; i < step.operand_count(); ++i) {
    addresses.push_back(&memory[1 << 15] + 4 * step.operand(i).offset);
  }
  return BoundCall(step, addresses);
}

std::string plan_of(const char* line, const Pass& pass = {}) {
  LoopNest nest = nest_of(*call_of(parse_case(line).steps[0]));
  simplify(nest);
  return to_string(plan_tiling(nest, pass));
}

TEST(Tiling, ABroadcastColumnIsConstantAlongLongRows) {
  const auto plan = [](const char* line) {
    return plan_of(line, {.arithmetic = Arithmetic::on_spans_or_constants});
  };
  EXPECT_TRUE(plan("add f32 a=[500,2000] b=[500,1]").ends_with("direct, direct, constant"));
  EXPECT_TRUE(plan("add f32 a=[500,20] b=[500,1]").ends_with("direct, direct, staged"));
}

TEST(Tiling, OperandsThatAgreeBecomeOneRun) {
  const std::string run = "runs: 24:(4,4); spans of 24, walk 0; direct, direct";
  EXPECT_EQ(plan_of("neg f32 x=[2,3,4]"), run);
  EXPECT_EQ(plan_of("neg f32 x=[2,1,3,4]:[-1,77,8,2] out=[2,1,3,4]:[-1,0,8,2]"), run);
}

TEST(Tiling, AnOperandThatDisagreesIsStagedAndTheWalkFollowsWhatIsRead) {
  EXPECT_EQ(plan_of("permute f32 x=[1024,512] order=1,0",
                    {Output::streamable, Arithmetic::none, Residence::memory}),
            "boxes: 128 of 1024:(4,2048), 176 of 512:(4096,4); spans of 128, walk 1; staged and streamed "
            "(prefetch: next tile), moved (prefetch: next tile)");
  EXPECT_EQ(plan_of("add_mul f32 out=[512,1024] a=[512,1024] b=[512,1024]:[1,512]", {Output::updated}),
            "boxes: 256 of 1024:(4,4,2048), 256 of 512:(4096,4096,4); spans of 256, walk 0; direct, direct, "
            "staged");
}

TEST(Tiling, ACopyIsStreamedInLinesOnlyWhereItsRowsAreWholeLines) {
  const Pass pass{Output::streamable, Arithmetic::none, Residence::memory, 1, true};
  EXPECT_EQ(plan_of("permute f32 x=[2048,2048] order=1,0", pass),
            "pages: 1024 of 2048:(4,8192), 1024 of 2048:(8192,4); spans of 1024, walk 1; streamed, moved "
            "(prefetch: in move)");
  EXPECT_TRUE(plan_of("permute f32 x=[99,99,99,32] order=2,1,0,3", pass).starts_with("pages"));
  EXPECT_TRUE(plan_of("permute f32 x=[2047,2048] order=1,0", pass).starts_with("boxes"));
  EXPECT_TRUE(plan_of("permute f32 x=[2048,2048] out=[2048,2048]+1 order=1,0", pass).starts_with("boxes"));
}

TEST(Tiling, AnUpdateGoesInStripsAlongTheOrderOfMostOperands) {
  const Pass pass{Output::updated, Arithmetic::on_spans, Residence::memory, 1, true};
  EXPECT_EQ(
      plan_of("add_mul f32 out=[800,2000] a=[800,2000] b=[800,2000]:[1,800]", pass),
      "strips: 2000:(4,4,3200), 16 of 800:(8000,8000,4); spans of 32000, walk 1; direct, direct, staged "
      "(prefetch: in move)");
  EXPECT_TRUE(plan_of("add_mul f32 out=[800,2000]:[1,800] a=[800,2000] b=[800,2000]", pass)
                  .ends_with("staged (prefetch: in move), direct, direct"));
  EXPECT_TRUE(
      plan_of("add_mul f32 out=[1024,2000] a=[1024,2000] b=[1024,2000]:[1,1024]", pass).starts_with("boxes"));
}

TEST(Tiling, OnlyLongRunsAreStepped) {
  const Pass pass{Output::updated, Arithmetic::on_spans, Residence::memory};
  EXPECT_TRUE(plan_of("add_mul f32 out=[900,4000]:[8010,2] a=[900,4000] b=[900,4000]:[12010,3]", pass)
                  .ends_with("stepped, direct, stepped"));
  EXPECT_EQ(plan_of("add_mul f32 out=[9000,400]:[810,2] a=[9000,400] b=[9000,400]", pass).find("stepped"),
            std::string::npos);
}

TEST(Tiling, ACopyInSmallTilesIsStreamedFromItsBuffer) {
  const char* const line = "permute f32 x=[900000,3] order=1,0";
  EXPECT_TRUE(plan_of(line, {Output::streamable, Arithmetic::none, Residence::memory})
                  .ends_with("staged and streamed (prefetch: next tile), moved (prefetch: next tile)"));
  EXPECT_TRUE(plan_of(line, {Output::cached, Arithmetic::none}).ends_with("direct, moved"));
}

TEST(Tiling, ThreeOrdersEachGetWholeCacheLines) {
  EXPECT_EQ(
      plan_of("add f32 a=[256,256,256]:[65536,1,256] b=[256,256,256]:[1,65536,256]"),
      "boxes: 32 of 256:(4,1024,1024), 32 of 256:(1024,4,262144), 32 of 256:(262144,262144,4); spans of 32, "
      "walk 0; direct, staged, staged");
}

TEST(Tiling, ShortRowsArePackedAndABroadcastOperandDoesNotShapeTheTile) {
  EXPECT_EQ(plan_of("add f32 a=[100,3] b=[3]"),
            "runs: 3:(4,4,4), 100:(12,12,0); spans of 300, walk 0; direct, direct, staged");
  EXPECT_EQ(plan_of("add f32 a=[64,65536] b=[64,1]"),
            "runs: 2048 of 65536:(4,4,0), 1 of 64:(262144,262144,4); spans of 2048, walk 0; direct, direct, "
            "staged");
}

RowTiling rows_of(const char* line, const RowPass& pass = {}) {
  return plan_rows(row_nest_of(*call_of(parse_case(line).steps[0])), pass, {});
}

TEST(RowTiling, OnlyWholeRowsAreFused) {
  const RowPass pass{Residence::memory, Output::streamable, Fusion::along_terms, 4};
  EXPECT_EQ(to_string(rows_of("rms_norm f32 x=[4096,1024] weight=[1024]:[2]", pass)),
            "fused along terms: lanes 32 of 4096:(4096,4096); terms 1024:(4,4); segments 1; streamed, direct "
            "(prefetch: in kernel), staged");
  EXPECT_EQ(rows_of("rms_norm f32 x=[8,1000000]", pass).sweeps, RowTiling::Sweeps::summary_and_result);
}

TEST(RowTiling, AFewLanesAreFoldedWhereTheirTermsLieEndToEnd) {
  EXPECT_EQ(rows_of("sum f32 x=[100000,3] axes=0").fold, 64);
  EXPECT_EQ(rows_of("var f32 x=[7,1000,48] axes=1").fold, 8);
  EXPECT_EQ(rows_of("sum f32 x=[100000,3]:[4,1] axes=0").fold, 1);
  EXPECT_EQ(rows_of("softmax f32 x=[100000,3] axis=0").fold, 1);
}

TEST(RowTiling, VectorsFollowTheFastestAxis) {
  EXPECT_EQ(to_string(rows_of("sum f32 x=[8,50,1000] axes=0,2")),
            "summary along terms: lanes 26 of 50:(4,4000); terms 1000:(0,4), 1 of 8:(0,200000); segments 4; "
            "direct, direct (prefetch: in kernel)");
  EXPECT_FALSE(rows_of("softmax f32 x=[4096,3072] axis=0").along_terms);
  EXPECT_TRUE(rows_of("sum f32 x=[100000,2]:[3,1] axes=0").along_terms);
  EXPECT_FALSE(rows_of("sum f32 x=[100000,2] axes=1").along_terms);
}

TEST(RowTiling, OneLongRowIsSharedOut) { EXPECT_EQ(rows_of("softmax f32 x=[1,50000000]").segments, 32); }

TEST(Product, ABatchOverOneWeightBecomesRows) {
  const Product product = product_of(*call_of(parse_case("linear f32 x=[2,3,4,5] weight=[6,5]").steps[0]));
  EXPECT_EQ((Dims{product.m, product.n, product.k, product.batch.size()}), (Dims{24, 6, 5, 0}));
}

TEST(Aliasing, OnlyAPartialOverlapNeedsACopy) {
  const auto overwritten = [](const char* line) {
    return is_overwritten(*call_of(parse_case(line).steps[0]), 0);
  };
  EXPECT_FALSE(overwritten("neg f32 x=[4,4]:[1,4] out=[4,4]:[1,4]"));
  EXPECT_FALSE(overwritten("add_mul f32 out=[1,4] a=[4] b=[]"));
  EXPECT_FALSE(overwritten("neg f32 x=[9]:[2] out=[9]:[2]+1"));
  EXPECT_FALSE(overwritten("reshape f32 x=[4,6] shape=3,8"));
  EXPECT_FALSE(overwritten("softmax f32 x=[4,6] axis=0"));
  EXPECT_TRUE(overwritten("neg f32 x=[4,4]:[1,4]"));
  EXPECT_TRUE(overwritten("neg f32 x=[9] out=[9]+8"));
  EXPECT_TRUE(overwritten("copy f32 x=[4] out=[4,4]"));
  EXPECT_TRUE(overwritten("cast f32 x=[4] to=f64"));
}

TEST(Boxes, CoverEveryRangeInOrder) {
  const View view = dense_view(memory.data(), DType::i8, {3, 4, 5});
  for (Index first = 0; first <= 60; ++first) {
    for (Index last = first; last <= 60; ++last) {
      Index next = first;
      for_each_box(view, first, last, [&](const View& box, Index position) {
        ASSERT_EQ(position, next);
        ASSERT_EQ(box.bytes() - memory.data(), next);
        ASSERT_EQ(reach_of(box.shape, box.strides).size(), box.count());
        next += box.count();
      });
      ASSERT_EQ(next, last);
    }
  }
}

TEST(Boxes, AViewTakesAnotherShapeOnlyWhereStridesCan) {
  const View padded{nullptr, DType::i8, {6, 4}, {5, 1}};
  EXPECT_EQ(view_as(padded, {2, 3, 2, 2}).value_or(padded).strides, (Dims{15, 5, 2, 1}));
  EXPECT_FALSE(view_as(padded, {4, 6}));
}

}  // namespace
}  // namespace stridecheck::plan
