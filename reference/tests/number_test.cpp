#include "stridecheck/reference/number.hpp"

#include <gtest/gtest.h>

namespace stridecheck::reference {
namespace {

TEST(Number, KnownEncodings) {
  EXPECT_EQ(float_value(DType::f16, 0x3C00), 1);
  EXPECT_EQ(float_value(DType::f16, 0xFBFF), -65504);
  EXPECT_EQ(float_value(DType::f16, 0x0001), 0x1p-24);
  EXPECT_EQ(float_value(DType::f16, 0x3555), 0.333251953125);
  EXPECT_EQ(float_value(DType::f16, 0x7C00), INFINITY);
  EXPECT_TRUE(std::isnan(float_value(DType::f16, 0x7C01)));
  EXPECT_EQ(float_bits(DType::f16, -0.0), 0x8000);
  EXPECT_EQ(float_bits(DType::f16, 1e300), 0x7C00);
  EXPECT_EQ(float_bits(DType::bf16, 1e-300), 0);
}

TEST(Number, Bf16IsTheTopHalfOfF32) {
  for (Bits bits = 0; bits < 0x10000; ++bits) {
    const auto single = std::bit_cast<float>(static_cast<std::uint32_t>(bits << 16));
    const double value = float_value(DType::bf16, bits);
    ASSERT_TRUE(std::isnan(single) ? std::isnan(value) : value == single) << bits;
  }
}

TEST(Number, RoundsEveryGapToNearestEven) {
  for (const DType dtype : {DType::f16, DType::bf16}) {
    for (Bits bits = 0; std::isfinite(float_value(dtype, bits)); ++bits) {
      const double low = float_value(dtype, bits);
      const double high =
          std::min(float_value(dtype, bits + 1), power_of_two(format_of(dtype).max_exponent + 1));
      const double middle = (low + high) / 2;
      ASSERT_EQ(float_bits(dtype, low), bits);
      ASSERT_EQ(float_bits(dtype, std::nextafter(middle, 0)), bits);
      ASSERT_EQ(float_bits(dtype, middle), bits + bits % 2);
      ASSERT_EQ(float_bits(dtype, -std::nextafter(middle, high)), (bits + 1) | 0x8000);
    }
  }
}

}  // namespace
}  // namespace stridecheck::reference
