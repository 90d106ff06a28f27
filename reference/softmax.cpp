#include "stridecheck/reference/exponentials.hpp"

namespace stridecheck::reference {
namespace {

template <class Wide>
void finite_softmax(const Row& x, double top, RowSink sink) {
  const Exponentials<Wide> sum(x, top);
  const Wide u = sum.accumulator.u;
  const Wide floor = std::max(format_of(compute_type(x.dtype)).smallest_normal(), sum.accumulator.underflow) +
                     x.rules.step_underflow(x.dtype);
  for (Index i = 0; i < x.size(); ++i) {
    const Wide p = sum.powers[i] / sum.total;
    const auto error = [&](Wide g) {
      return p * (sum.power_error(i) + sum.total_error + g + 4 * u + 2 * sum.step) + floor;
    };
    sink(bounded(p, sum.growth, error, error(sum.accumulator.most_error)));
  }
}

template <class Wide>
void finite_log_softmax(const Row& x, double top, RowSink sink) {
  const Exponentials<Wide> sum(x, top);
  const Wide logarithm = std::log(sum.total);
  const Both<Wide> error = sum.log_error();
  for (const Wide value : x.values) {
    const Wide result = value - top - logarithm;
    const Wide own = (4 * sum.accumulator.u + sum.step) * std::abs(result);
    sink(Expected::around(result, error.sound + own, error.tight + own));
  }
}

}  // namespace

void softmax(const Row& x, RowSink sink) {
  const double top = top_of(x);
  if (std::isfinite(top))
    in_wide_type(x.dtype, [&]<class Wide>(Wide) { finite_softmax<Wide>(x, top, sink); });
  for (Index i = 0; i < x.size() && !std::isfinite(top); ++i) sink(without_top(x, top));
}

void log_softmax(const Row& x, RowSink sink) {
  const double top = top_of(x);
  if (std::isfinite(top))
    in_wide_type(x.dtype, [&]<class Wide>(Wide) { finite_log_softmax<Wide>(x, top, sink); });
  for (Index i = 0; i < x.size() && !std::isfinite(top); ++i) sink(without_top(x, top));
}

}  // namespace stridecheck::reference
