#include <vector>

#include "stridecheck/reference/row_ops.hpp"

namespace stridecheck::reference {
namespace {

// Subtracting the maximum changes nothing mathematically and keeps exp finite.
template <class Wide>
void finite_softmax(const Row& x, double top, RowSink sink) {
  std::vector<Wide> powers;
  powers.reserve(x.values.size());
  for (const Wide value : x.values) powers.push_back(std::exp(value - top));
  const Wide total = sum_of<Wide>(x.size(), [&](Index i) { return powers[i]; });

  const Accumulator accumulator(x.dtype, x.rules);
  const Wide u = accumulator.u;
  const Wide step = x.rules.step_roundoff(x.dtype);
  // exp's own error, and that of its argument.
  const auto power_error = [&](Index i) -> Wide {
    if (powers[i] == 0) return 0;
    const double distance = top - x[i];
    const Wide rounding = step == 0 ? 0 : step + std::expm1(std::abs(round_to(x.dtype, distance) - distance));
    return (6 + 5 * (Wide{top} - x[i])) * u + rounding;
  };
  const Wide total_error =
      sum_of<Wide>(x.size(), [&](Index i) { return powers[i] * power_error(i); }) / total;
  // Terms this small cannot move the total by u, all together and in any order.
  const Wide negligible = u / static_cast<Wide>(x.size()) / static_cast<Wide>(x.size());
  const Index live = 1 + std::ranges::count_if(powers, [&](Wide power) { return power > negligible; });
  Both<Wide> growth = accumulator.growth<Wide>(live);
  // An online softmax rescales its total, by an exp and a product, whenever the maximum rises.
  growth.sound += 7 * accumulator.growth<Wide>(live - 2).sound;

  const Wide floor = std::max(format_of(compute_type(x.dtype)).smallest_normal(), accumulator.underflow) +
                     x.rules.step_underflow(x.dtype);
  for (Index i = 0; i < x.size(); ++i) {
    const Wide p = powers[i] / total;
    const auto error = [&](Wide g) {
      return p * (power_error(i) + total_error + g + 4 * u + 2 * step) + floor;
    };
    sink(bounded(p, growth, error, error(accumulator.most_error)));
  }
}

}  // namespace

void softmax(const Row& x, RowSink sink) {
  double top = -INFINITY;
  for (const double value : x.values) top = std::max(top, value);
  const bool has_nan = std::ranges::any_of(x.values, [](double value) { return std::isnan(value); });
  if (std::isfinite(top) && !has_nan) {
    in_wide_type(x.dtype, [&]<class Wide>(Wide) { finite_softmax<Wide>(x, top, sink); });
    return;
  }
  const bool disputed = std::isinf(top) && !x.rules.canonical();
  for (Index i = 0; i < x.size(); ++i) sink(disputed ? Expected::anything(NAN) : Expected::exactly(NAN));
}

}  // namespace stridecheck::reference
