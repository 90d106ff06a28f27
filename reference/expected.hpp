// What one output element must be.
//
// A computed float is accepted when it lies between the ends of a range, each rounded to the
// output's type. Rounding is monotonic, so this needs no term for the last rounding, it covers
// overflow, and a range of one point demands the correctly rounded result.
#pragma once

#include "stridecheck/reference/number.hpp"

namespace stridecheck::reference {

/// Closed, and empty at first.
struct Range {
  double low = INFINITY;
  double high = -INFINITY;

  bool empty() const { return low > high; }
  bool holds(double value) const { return low <= value && value <= high; }
  void cover(const Range& other) {
    low = std::min(low, other.low);
    high = std::max(high, other.high);
  }
};

struct Expected {
  std::optional<Bits> bits;      ///< Set for integers and moved data, which must match bit for bit.
  double value = 0;              ///< Otherwise the answer, before it is rounded to the output's type.
  Range sound;                   ///< Outside it is wrong.
  Range tight;                   ///< Outside it is imprecise.
  bool has_error_bound = false;  ///< False where the ranges only span a few exact alternatives.
  bool may_be_nan = false;
  bool may_be_plus_infinity = false;
  bool may_be_minus_infinity = false;
  bool may_be_anything = false;
  bool may_trap = false;  ///< An integer division that hardware may refuse.

  static Expected of_bits(Bits bits) {
    Expected expected;
    expected.bits = bits;
    return expected;
  }

  static Expected exactly(double value) {
    Expected expected;
    expected.value = value;
    expected.admit(value);
    return expected;
  }

  template <class Wide>
  static Expected around(Wide value, Wide sound_error, Wide tight_error) {
    Expected expected = exactly(static_cast<double>(value));
    if (!std::isfinite(value)) return expected;
    expected.has_error_bound = true;
    expected.sound = {static_cast<double>(value - sound_error), static_cast<double>(value + sound_error)};
    expected.tight = {static_cast<double>(value - tight_error), static_cast<double>(value + tight_error)};
    return expected;
  }

  /// Where the op's definition or its bound says nothing.
  static Expected anything(double own_answer) {
    Expected expected = exactly(own_answer);
    expected.may_be_anything = true;
    return expected;
  }

  /// Accepts another legitimate result, and what lies between the two if both are finite.
  void admit(double other) {
    if (std::isfinite(other)) {
      sound.cover({other, other});
      tight.cover({other, other});
    } else if (std::isnan(other)) {
      may_be_nan = true;
    } else {
      (other > 0 ? may_be_plus_infinity : may_be_minus_infinity) = true;
    }
  }

  void admit(const Expected& other) {
    sound.cover(other.sound);
    tight.cover(other.tight);
    may_be_nan |= other.may_be_nan;
    may_be_plus_infinity |= other.may_be_plus_infinity;
    may_be_minus_infinity |= other.may_be_minus_infinity;
    may_be_anything |= other.may_be_anything;
  }

  /// stridecheck's own answer.
  Bits answer(DType dtype) const {
    if (bits) return *bits;
    if (is_float(dtype)) return float_bits(dtype, value);
    return integer_bits(dtype, std::abs(value) < 0x1p63 ? static_cast<std::int64_t>(value) : 0);
  }
};

enum class Fit : std::uint8_t { tight, sound, outside };

Fit fit_of(const Expected& expected, DType dtype, Bits got);

/// The error that the last rounding does not explain, as a share of the tight bound.
double share_of_bound(const Expected& expected, DType dtype, Bits got);

/// False where the bound is so wide that a kernel which wrote zero in place of the answer would pass.
bool is_informative(const Expected& expected, DType dtype);

}  // namespace stridecheck::reference
