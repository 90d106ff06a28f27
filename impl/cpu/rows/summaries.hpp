// What is known of each lane's terms so far. Blocks are summarised in the compute type and merged
// in double, so that error does not grow with a row's length.
#pragma once

#include <cmath>

#include "stridecheck/core/attributes.hpp"
#include "stridecheck/impl/cpu/scratch.hpp"

namespace stridecheck::cpu {

inline constexpr int raised_exp_bits = 60;

enum class Statistic : std::uint8_t {
  sum,           ///< first
  integer_sum,   ///< first holds the bits of an i64
  squares,       ///< second
  moments,       ///< first is the mean, and second the sum of squared distances from it
  exponentials,  ///< first is the maximum, and second the sum of exp(x - maximum) * 2^raised_exp_bits
};

constexpr Index passes_over(Statistic statistic) { return statistic >= Statistic::moments ? 2 : 1; }

struct Summaries {
  double* first = nullptr;
  double* second = nullptr;

  static Summaries take(Scratch& scratch, Index lanes) {
    return {scratch.take<double>(lanes), scratch.take<double>(lanes)};
  }
  Summaries from(Index lane) const { return {first + lane, second + lane}; }
};

/// `into` has seen `known` terms, perhaps none, and `more` another `added`.
void merge(Statistic statistic, Summaries into, Index known, Summaries more, Index added, Index lanes);

/// For each lane, out = (x - centre) * factor + offset. For softmax, exp(x - centre) * factor,
/// times 2^raised_exp_bits.
struct Scales {
  double* centre = nullptr;
  double* factor = nullptr;
  double* offset = nullptr;

  static Scales take(Scratch& scratch, Index lanes) {
    return {scratch.take<double>(lanes), scratch.take<double>(lanes), scratch.take<double>(lanes)};
  }
};

/// A norm's eps: one of the two is zero.
struct Epsilon {
  Epsilon(double eps, EpsOn place)
      : on_variance(place == EpsOn::std ? 0 : eps), on_std(place == EpsOn::std ? eps : 0) {}

  /// Whether a factor may be found in f32.
  bool suits_f32() const {
    const double eps = on_variance + on_std;
    return eps == 0 || (eps > 1e-30 && eps < 1e30);
  }

  /// One over what the norm divides by.
  double factor(double variance) const { return 1 / (std::sqrt(variance + on_variance) + on_std); }

  double on_variance;
  double on_std;
};

}  // namespace stridecheck::cpu
