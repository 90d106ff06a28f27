// What __half and __nv_bfloat16 have in common. Arithmetic goes through float.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

#include "language.hpp"

namespace stridecheck::sim {

SC_SIM_API float widen_half(std::uint16_t bits);
/// To the nearest even of a 16-bit format.
SC_SIM_API std::uint16_t narrow(double value, int fraction_bits);

template <int FractionBits>
struct ShortFloat {
  ShortFloat() = default;
  template <class Number>
    requires std::is_arithmetic_v<Number>
  ShortFloat(Number value) : bits(narrow(static_cast<double>(value), FractionBits)) {}

  operator float() const {
    return FractionBits == 10 ? widen_half(bits) : std::bit_cast<float>(std::uint32_t{bits} << 16);
  }
  ShortFloat& operator+=(float other) { return *this = *this + other; }
  ShortFloat& operator-=(float other) { return *this = *this - other; }
  ShortFloat& operator*=(float other) { return *this = *this * other; }
  ShortFloat& operator/=(float other) { return *this = *this / other; }

  std::uint16_t bits;
};

// Templates, so that they match two short floats and nothing that converts to one.
template <int F>
ShortFloat<F> operator+(ShortFloat<F> a, ShortFloat<F> b) {
  return float{a} + float{b};
}
template <int F>
ShortFloat<F> operator-(ShortFloat<F> a, ShortFloat<F> b) {
  return float{a} - float{b};
}
template <int F>
ShortFloat<F> operator*(ShortFloat<F> a, ShortFloat<F> b) {
  return float{a} * float{b};
}
template <int F>
ShortFloat<F> operator/(ShortFloat<F> a, ShortFloat<F> b) {
  return float{a} / float{b};
}

template <int FractionBits>
struct alignas(4) ShortFloatPair {
  ShortFloat<FractionBits> x, y;
};

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's.
template <int F>
ShortFloat<F> __hadd(ShortFloat<F> a, ShortFloat<F> b) {
  return a + b;
}
template <int F>
ShortFloat<F> __hsub(ShortFloat<F> a, ShortFloat<F> b) {
  return a - b;
}
template <int F>
ShortFloat<F> __hmul(ShortFloat<F> a, ShortFloat<F> b) {
  return a * b;
}
template <int F>
ShortFloat<F> __hdiv(ShortFloat<F> a, ShortFloat<F> b) {
  return a / b;
}
template <int F>
ShortFloat<F> __hfma(ShortFloat<F> a, ShortFloat<F> b, ShortFloat<F> c) {
  return double{float{a}} * float{b} + float{c};
}
// NOLINTEND(bugprone-reserved-identifier)

}  // namespace stridecheck::sim
