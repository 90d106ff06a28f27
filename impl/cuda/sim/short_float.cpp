#include "sim/short_float.hpp"

#include <algorithm>
#include <cmath>

namespace stridecheck::sim {

float widen_half(std::uint16_t bits) {
  const std::uint32_t magnitude = bits & 0x7FFFU;
  const float size = magnitude >= 0x7C00 ? std::bit_cast<float>(magnitude << 13 | 0x7F800000U)
                                         : std::bit_cast<float>(magnitude << 13) * 0x1p112F;
  return std::copysign(size, bits >= 0x8000 ? -1.0F : 1.0F);
}

std::uint16_t narrow(double value, int fraction_bits) {
  if (std::isnan(value)) return 0x7FFF;
  const int bias = (1 << (14 - fraction_bits)) - 1;
  const std::uint64_t infinity = std::uint64_t{0x7FFF} >> fraction_bits << fraction_bits;
  const auto bits = std::bit_cast<std::uint64_t>(std::abs(value));
  const int exponent = std::clamp(static_cast<int>(bits >> 52) - 1023, 1 - bias, bias + 1);
  // The sum's last place is the format's, so the addition rounds. A carry runs on into the exponent.
  const auto pivot = static_cast<std::uint64_t>(exponent + 1023 + 52 - fraction_bits) << 52;
  const std::uint64_t steps =
      std::bit_cast<std::uint64_t>(std::abs(value) + std::bit_cast<double>(pivot)) - pivot;
  const std::uint64_t magnitude = (static_cast<std::uint64_t>(exponent + bias - 1) << fraction_bits) + steps;
  return static_cast<std::uint16_t>(std::min(magnitude, infinity) | (std::signbit(value) ? 0x8000U : 0));
}

}  // namespace stridecheck::sim
