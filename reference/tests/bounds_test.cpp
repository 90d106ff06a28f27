// Both sides of the elementwise bounds: honest formulas are inside, and known shortcuts outside.
#include <gtest/gtest.h>

#include <numbers>

#include "stridecheck/reference/arithmetic.hpp"
#include "support.hpp"

namespace stridecheck::reference {
namespace {

bool accepts(const Expected& expected, DType dtype, double got) {
  return fit_of(expected, dtype, float_bits(dtype, got)) != Fit::outside;
}

template <class T>
Index count_rejected(OpId op, T (*formula)(T)) {
  const DType dtype = sizeof(T) == 4 ? DType::f32 : DType::f64;
  Index rejected = 0;
  for (Bits top = 0; top < 0x10000; ++top) {
    // Every exponent, and then a fine grid where the functions bend.
    const double any = float_value(dtype, top << (8 * sizeof(T) - 16) | (top % 2 == 0 ? 0 : 0x5A5A));
    for (const auto x : {static_cast<T>(any), static_cast<T>(static_cast<double>(top) / 2731 - 12)}) {
      rejected += accepts(float_unary(op, dtype, x, {}), dtype, formula(x)) ? 0 : 1;
    }
  }
  return rejected;
}

template <class T>
T tanh_argument(T x) {
  return std::sqrt(2 / std::numbers::pi_v<T>) * (x + static_cast<T>(0.044715) * x * x * x);
}

template <class T>
void expect_usual_formulas_accepted() {
  EXPECT_EQ(count_rejected<T>(OpId::sqrt, [](T x) { return std::sqrt(x); }), 0);
  EXPECT_EQ(count_rejected<T>(OpId::exp, [](T x) { return std::exp(x); }), 0);
  EXPECT_EQ(count_rejected<T>(OpId::sigmoid, [](T x) { return 1 / (1 + std::exp(-x)); }), 0);
  EXPECT_EQ(count_rejected<T>(OpId::silu, [](T x) { return x / (1 + std::exp(-x)); }), 0);
  EXPECT_EQ(count_rejected<T>(OpId::silu, [](T x) { return x * (1 / (1 + std::exp(-x))); }), 0);
  EXPECT_EQ(
      count_rejected<T>(OpId::gelu, [](T x) { return x / 2 * (1 + std::erf(x / std::numbers::sqrt2_v<T>)); }),
      0);
  EXPECT_EQ(count_rejected<T>(OpId::gelu_tanh, [](T x) { return x / 2 * (1 + std::tanh(tanh_argument(x))); }),
            0);
  EXPECT_EQ(count_rejected<T>(OpId::gelu_tanh, [](T x) { return x / (1 + std::exp(-2 * tanh_argument(x))); }),
            0);
}

TEST(Bounds, AcceptTheUsualFormulas) {
  expect_usual_formulas_accepted<float>();
  expect_usual_formulas_accepted<double>();
}

TEST(Bounds, RejectShortcuts) {
  EXPECT_GT(
      count_rejected<float>(OpId::gelu, [](float x) { return x / 2 * (1 + std::tanh(tanh_argument(x))); }),
      10'000);
  EXPECT_GT(count_rejected<float>(OpId::exp, [](float x) { return std::exp(x) * (1 + 0x1p-20F); }), 10'000);
  EXPECT_GT(
      count_rejected<double>(OpId::exp, [](double x) -> double { return std::exp(static_cast<float>(x)); }),
      10'000);
  EXPECT_GT(count_rejected<float>(OpId::silu, [](float x) { return x < -20 ? 0 : x / (1 + std::exp(-x)); }),
            100);
}

TEST(Bounds, AFusedOpMayRoundOnceOrTwiceButNoWorse) {
  const double a = 1 + 0x1p-12;
  const Expected expected = expectations("add_mul f32 out=[] a=[] b=[]", {{a}, {a}, {-1}})[0];
  EXPECT_TRUE(accepts(expected, DType::f32, 0x1p-11 + 0x1p-24));
  EXPECT_TRUE(accepts(expected, DType::f32, 0x1p-11));
  EXPECT_FALSE(accepts(expected, DType::f32, 0x1p-11 + 0x1p-23));
}

TEST(Bounds, OnlyOutsideKernelsGetTheAnswersOnWhichLibrariesDisagree) {
  const auto differs = [](const char* line, const std::vector<Values>& operands, DType dtype, Bits got) {
    EXPECT_EQ(fit_of(expectations(line, operands)[0], dtype, got), Fit::tight) << line;
    EXPECT_EQ(fit_of(expectations(line, operands, {SC_CANONICAL})[0], dtype, got), Fit::outside) << line;
  };
  differs("silu f32 x=[]", {{-INFINITY}}, DType::f32, float_bits(DType::f32, NAN));
  differs("cast f32 x=[] to=i8", {{1000}}, DType::i8, 0xE8);
  differs("cast f64 x=[] to=f16", {{2049 + 0x1p-30}}, DType::f16, float_bits(DType::f16, 2048));
  differs("add_mul f16 out=[] a=[] b=[]", {{300}, {300}, {-60000}}, DType::f16,
          float_bits(DType::f16, INFINITY));
}

TEST(Bounds, SubnormalsMayBeFlushedOnlyWhenDeclared) {
  const std::vector<Values> operands{{0x1p-100, 0x1p-130}, {0x1p-30, 0x1p100}};
  for (std::size_t i = 0; i < 2; ++i) {
    EXPECT_FALSE(accepts(expectations("mul f32 a=[2] b=[2]", operands)[i], DType::f32, 0));
    EXPECT_TRUE(
        accepts(expectations("mul f32 a=[2] b=[2]", operands, {SC_FLUSHES_SUBNORMALS})[i], DType::f32, 0));
  }
}

TEST(Bounds, AWideIntegerIsRoundedOnce) {
  const Bits just_past_a_tie = (Bits{1} << 60) + (Bits{1} << 36) + 1;
  EXPECT_EQ(cast(DType::i64, DType::f32, just_past_a_tie, {}).answer(DType::f32),
            float_bits(DType::f32, 0x1p60 + 0x1p37));
}

TEST(Bounds, OfASumFollowTheirFormulas) {
  // n = 4096 terms of size 1/2, of which 1024 are negative: S = 2048, r = 1024 and P = 1536.
  Values terms(4096, 0.5);
  std::fill_n(terms.begin(), 1024, -0.5);
  const Expected expected = expectations("sum f32 x=[4096]", {terms})[0];
  EXPECT_NEAR(expected.sound.high - 1024, 0x1p-24 * (4095 * 1536 + 2048) / (1 - 0x1p-12), 1e-9);
  EXPECT_NEAR(expected.tight.high - 1024, 8 * 0x1p-24 * std::sqrt(4095.0 * 1536 * 1536 + 1024), 1e-9);
}

TEST(Bounds, DemandEqualityWhereEveryOrderIsExact) {
  EXPECT_FALSE(accepts(expectations("sum f32 x=[3]", {{8e6, 3, -8e6}})[0], DType::f32, 3.25));
  EXPECT_TRUE(accepts(expectations("sum f32 x=[3]", {{8e7, 3, -8e7}})[0], DType::f32, 0));
  EXPECT_FALSE(is_informative(expectations("sum f32 x=[3]", {{8e7, 3, -8e7}})[0], DType::f32));
}

TEST(Bounds, RejectASoftmaxOfZeros) {
  for (const Expected& expected : expectations("softmax f32 x=[50257]", {Values(50'257, 1)})) {
    ASSERT_FALSE(accepts(expected, DType::f32, 0));
  }
}

}  // namespace
}  // namespace stridecheck::reference
