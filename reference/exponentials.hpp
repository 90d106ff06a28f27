// The sum of exp(x - top) over a row, which softmax, log_softmax and cross_entropy share.
#pragma once

#include "stridecheck/reference/row_ops.hpp"

namespace stridecheck::reference {

/// NaN if the row holds one.
inline double top_of(const Row& x) {
  double top = -INFINITY;
  for (const double value : x.values) top = std::isnan(value) || value > top ? value : top;
  return top;
}

/// For a row whose top is not finite. Libraries disagree unless that is from a NaN.
inline Expected without_top(const Row& x, double top) {
  return std::isinf(top) && !x.rules.canonical() ? Expected::anything(NAN) : Expected::exactly(NAN);
}

/// Subtracting the maximum changes nothing mathematically and keeps exp finite.
template <class Wide>
class Exponentials {
 public:
  Exponentials(const Row& x, double top)
      : accumulator(x.dtype, x.rules), step(x.rules.step_roundoff(x.dtype)), x_(x), top_(top) {
    powers.reserve(x.values.size());
    for (const Wide value : x.values) powers.push_back(std::exp(value - top));
    total = sum_of<Wide>(x.size(), [&](Index i) { return powers[i]; });
    total_error = sum_of<Wide>(x.size(), [&](Index i) { return powers[i] * power_error(i); }) / total;
    // Terms this small cannot move the total by u, all together and in any order.
    const Wide negligible = Wide{accumulator.u} / static_cast<Wide>(x.size()) / static_cast<Wide>(x.size());
    const Index live = 1 + std::ranges::count_if(powers, [&](Wide power) { return power > negligible; });
    growth = accumulator.growth<Wide>(live);
    // An online softmax rescales its total, by an exp and a product, whenever the maximum rises.
    growth.sound += 7 * accumulator.growth<Wide>(live - 2).sound;
  }

  /// Relative: exp's own error, and that of its argument.
  Wide power_error(Index i) const {
    if (powers[i] == 0) return 0;
    const double distance = top_ - x_[i];
    const Wide rounding =
        step == 0 ? 0 : step + std::expm1(std::abs(round_to(x_.dtype, distance) - distance));
    return (6 + 5 * (Wide{top_} - x_[i])) * Wide{accumulator.u} + rounding;
  }

  /// Of log(total), which is good to 3 ULP, or to an absolute 8u as a GPU's is near 1.
  Both<Wide> log_error() const {
    const Wide own = total_error + (8 + 6 * std::log(total)) * accumulator.u + step * (1 + std::log(total));
    const Wide sound = std::min<Wide>(growth.sound, accumulator.most_error);
    // A kernel may add the top back before it subtracts.
    const Wide of_sum = (4 * accumulator.u + step) * std::abs(top_ + std::log(total));
    return {own + sound + of_sum, own + std::min(growth.tight, sound)};
  }

  Accumulator accumulator;
  Wide step;
  std::vector<Wide> powers;
  Wide total;
  Wide total_error;  ///< Relative, from the powers alone.
  Both<Wide> growth;

 private:
  const Row& x_;
  double top_;
};

}  // namespace stridecheck::reference
