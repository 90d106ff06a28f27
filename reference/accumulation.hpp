// What the ops that accumulate share. docs/error-bounds.md derives the bounds.
#pragma once

#include "stridecheck/reference/expected.hpp"
#include "stridecheck/reference/rules.hpp"

namespace stridecheck::reference {

/// The two bounds, or any quantity that differs between them.
template <class Wide>
struct Both {
  Wide sound;
  Wide tight;
};

/// A worst-case bound can exceed the result. But an error of this share of its scale makes a result
/// useless, whatever explains it.
inline constexpr double useless_share = 0.125;

/// The arithmetic that a kernel is taken to accumulate in.
struct Accumulator {
  Accumulator(DType dtype, Rules rules) {
    const DType narrow = dtype == DType::bf16 ? DType::bf16 : DType::f16;
    const DType usual = dtype == DType::f64 ? dtype : DType::f32;
    const FloatFormat format = format_of(rules.half_accumulation() && dtype != DType::f64 ? narrow : usual);
    u = format.unit_roundoff();
    // Such a unit keeps 14 bits, and truncates.
    if (rules.fp8_accumulation() && is_float(dtype) && bytes_of(dtype) == 1) u = std::max(u, 0x1p-13);
    largest = format.largest();
    most_error = rules.worst_case ? 1e30 : useless_share;
    underflow = std::max(
        format.smallest_subnormal(),
        rules.flushes_subnormals() ? format_of(bytes_of(dtype) == 1 ? usual : dtype).smallest_normal() : 0);
  }

  /// The relative error that n roundings can add up to. The sound one is infinite from n*u = 1/2.
  template <class Wide>
  Both<Wide> growth(Index count) const {
    const auto n = static_cast<Wide>(count);
    return {n * u < Wide{0.5} ? n * u / (1 - n * u) : Wide{INFINITY}, std::min(n, 8 * std::sqrt(n)) * u};
  }

  double u;
  double largest;
  double most_error;  ///< As a share of a result's scale.
  double underflow;   ///< What one operation can lose near zero.
};

/// `value`, within error(g) for each g of `growth`, and within `most` in any case.
template <class Wide, class Error>
Expected bounded(Wide value, Both<Wide> growth, Error error, Wide most) {
  const Wide sound = std::isinf(growth.sound) ? most : std::min<Wide>(error(growth.sound), most);
  return Expected::around<Wide>(value, sound, std::min<Wide>(error(growth.tight), sound));
}

/// Adds term(0) to term(count - 1) pairwise, so that the reference's own error stays far below any bound.
template <class Sum, class Term>
Sum sum_of(Index count, Term term, Index first = 0) {
  if (count > 512) {
    return sum_of<Sum>(count / 2, term, first) + sum_of<Sum>(count - count / 2, term, first + count / 2);
  }
  Sum sum{};
  for (Index i = first; i < first + count; ++i) sum = sum + term(i);
  return sum;
}

/// What a sum's bound depends on.
template <class Wide>
struct Terms {
  Wide sum = 0;
  Wide magnitude = 0;  ///< The sum of absolute values.
  Wide squares = 0;

  static Terms of(Wide term) { return {term, std::abs(term), term * term}; }
  Terms operator+(const Terms& other) const {
    return {sum + other.sum, magnitude + other.magnitude, squares + other.squares};
  }
  /// No partial sum, in any order, is larger.
  Wide largest_partial() const { return (magnitude + std::abs(sum)) / 2; }
};

/// The error that one relative rounding of each term adds up to: at its worst, or else some ten deviations.
template <class Wide>
Wide rounded_terms(const Terms<Wide>& terms, double roundoff) {
  return roundoff * std::min(terms.magnitude, 4 * std::sqrt(terms.squares));
}

inline bool is_whole(double value) {
  return std::abs(value) >= 0x1p52 || static_cast<double>(static_cast<std::int64_t>(value)) == value;
}

/// The error of adding `count` terms, each rounded once, in any order. It is zero if the terms are
/// whole numbers so small that every order is exact.
template <class Wide>
Both<Wide> summation_error(const Terms<Wide>& terms, Index count, bool whole,
                           const Accumulator& accumulator) {
  const Wide u = accumulator.u;
  const Wide partial = terms.largest_partial();
  if (whole && partial * u <= 1) return {0, 0};
  const auto n = static_cast<Wide>(count);
  const Wide underflow = n * accumulator.underflow;
  const Wide worst =
      n * u < Wide{0.5} ? u * ((n - 1) * partial + terms.magnitude) / (1 - n * u) : Wide{INFINITY};
  const Wide sound =
      std::min<Wide>(worst, accumulator.most_error * std::max(std::abs(terms.sum), std::sqrt(terms.squares)));
  const Wide tight = 8 * u * std::sqrt((n - 1) * partial * partial + terms.squares);
  return {sound + underflow, std::min(tight, sound) + underflow};
}

}  // namespace stridecheck::reference
