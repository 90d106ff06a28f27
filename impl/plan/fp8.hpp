// Conversions between f32 and fp8, without branches, for the CPU's vectors and for any GPU.
#pragma once

#include <cstring>

#include "stridecheck/core/dtype.hpp"

#ifdef __CUDACC__
#define STRIDECHECK_ANYWHERE __host__ __device__ __forceinline__
#else
#define STRIDECHECK_ANYWHERE [[gnu::always_inline]] inline
#endif

namespace stridecheck {

/// What a quantized group's largest magnitude becomes.
constexpr float largest_quantized(DType to) {
  return to == DType::i8 ? 127.0F : (to == DType::e4m3 ? 448.0F : 57344.0F);
}

template <DType Type>
class Fp8 {
 public:
  STRIDECHECK_ANYWHERE static float value(std::uint8_t bits) {
    const std::uint32_t size = bits & 0x7FU;
    const std::uint32_t subnormal = word(real(unit + size) - real(unit));
    const std::uint32_t normal = (size << dropped) + rebias;
    const std::uint32_t special = size > top ? 0x7FC00000U : 0x7F800000U;
    const bool is_special = has_infinity ? size >= top : size > top;
    return real((is_special ? special : (size < 1U << fraction ? subnormal : normal)) | (bits & 0x80U) << 24);
  }

  /// To nearest even. Past the largest number it gives infinity if there is one, and otherwise saturates.
  STRIDECHECK_ANYWHERE static std::uint8_t bits(float value) {
    const std::uint32_t size = word(value) & 0x7FFFFFFFU;
    const std::uint32_t subnormal = word(real(size) + real(unit)) - unit;
    const std::uint32_t normal =
        (size - rebias + (size >> dropped & 1U) + (1U << (dropped - 1)) - 1) >> dropped;
    const std::uint32_t rounded = size < rebias + (1U << 23) ? subnormal : normal;
    const std::uint32_t number = rounded < top ? rounded : top;
    return static_cast<std::uint8_t>((size > 0x7F800000U ? 0x7FU : number) | (word(value) >> 24 & 0x80U));
  }

 private:
  static constexpr int fraction = row_of(Type).fraction_bits;
  static constexpr bool has_infinity = row_of(Type).has_infinity;
  static constexpr int dropped = 23 - fraction;
  static constexpr std::uint32_t bias = (1U << (6 - fraction)) - 1;
  static constexpr std::uint32_t rebias = (127 - bias) << 23;
  /// The bits of infinity, or else of the largest number.
  static constexpr std::uint32_t top = has_infinity ? 0x80U - (1U << fraction) : 0x7EU;
  /// The power of two near which floats are spaced as this type's subnormals are.
  static constexpr std::uint32_t unit = (127 + 1 - bias + dropped) << 23;

  STRIDECHECK_ANYWHERE static std::uint32_t word(float value) {
    std::uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
  }
  STRIDECHECK_ANYWHERE static float real(std::uint32_t bits) {
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
  }
};

}  // namespace stridecheck
