// var, std and the norms. The bounds admit two passes and Welford, and exclude E[x^2] - E[x]^2.
#include "stridecheck/reference/row_ops.hpp"

namespace stridecheck::reference {
namespace {

template <class Wide>
class Moments {
 public:
  /// Unless `centred`, the mean is taken to be exactly zero.
  Moments(const Row& x, bool centred)
      : accumulator(x.dtype, x.rules),
        growth(accumulator.growth<Wide>(x.size() + 3)),
        step(x.rules.step_roundoff(x.dtype)),
        step_underflow(x.rules.step_underflow(x.dtype)),
        centred_(centred) {
    const auto n = static_cast<Wide>(x.size());
    const auto terms = sum_of<Terms<Wide>>(x.size(), [&](Index i) { return Terms<Wide>::of(x[i]); });
    if (centred) {
      mean = terms.sum / n;
      mean_size_ = terms.magnitude / n;
    }
    variance = sum_of<Wide>(x.size(), [&](Index i) { return (x[i] - mean) * (x[i] - mean); }) / n;
    const Wide finite_squares =
        sum_of<Wide>(x.size(), [&](Index i) { return std::isfinite(x[i]) ? Wide{x[i]} * x[i] : 0; });
    overflows = finite_squares > accumulator.largest / 4;
  }

  /// The g that no method can be expected to beat, even where the result is then useless. It is far larger
  /// for a row whose spread is lost in the rounding of its values.
  Wide careful_growth() const {
    const bool resolved = std::sqrt(variance) > 32 * accumulator.u * std::abs(mean);
    return std::min<Wide>((resolved ? 16 : 16'384) * accumulator.u, 1);
  }

  /// `g` is from summing, and a step's rounding counts only as far as it leaves the result of use.
  Wide mean_error(Wide g) const {
    const Wide rounded = std::min<Wide>(step * std::abs(mean), useless_share * std::sqrt(variance));
    return g * mean_size_ + accumulator.underflow + rounded;
  }
  Wide variance_error(Wide g) const {
    const Wide flushed = 2 * accumulator.underflow * std::sqrt(variance);
    // The squares and their mean may be rounded, and so may the differences.
    const Wide rounded = (centred_ ? 4 : 2) * step * variance + 2 * step_underflow;
    return g * std::sqrt(variance) * std::sqrt(variance + mean * mean) + mean_error(g) * mean_error(g) +
           4 * accumulator.underflow + flushed + rounded;
  }
  Wide deviation_error(Wide g) const {
    const Wide error = variance_error(g);
    return variance > error ? error / std::sqrt(variance) : std::sqrt(error);
  }

  Accumulator accumulator;
  Both<Wide> growth;
  Wide step;
  Wide step_underflow;
  Wide mean = 0;
  Wide variance = 0;  ///< With divisor n.
  bool overflows = false;

 private:
  bool centred_;
  Wide mean_size_ = 0;
};

/// NumPy and PyTorch divide by zero here, and a plain formula by a negative number.
template <class Wide>
Expected spread_of_too_few(OpId op, const Row& x, Index correction) {
  Expected expected = Expected::exactly(NAN);
  if (x.rules.canonical()) return expected;
  expected.admit(INFINITY);
  if (x.size() == correction) return expected;
  const auto n = static_cast<Wide>(x.size());
  const Wide negative =
      x.size() == 0 ? 0 : Moments<Wide>(x, true).variance * n / (n - static_cast<Wide>(correction));
  const Wide error = useless_share * std::abs(negative);
  if (op == OpId::var || negative == 0) expected.admit(Expected::around(negative, error, error));
  return expected;
}

template <class Wide>
Expected spread_of(OpId op, const Row& x, Index correction) {
  if (x.size() <= correction) return spread_of_too_few<Wide>(op, x, correction);
  const Moments<Wide> moments(x, true);
  const Wide u = moments.accumulator.u;
  const Wide scale = static_cast<Wide>(x.size()) / static_cast<Wide>(x.size() - correction);
  const Wide variance = moments.variance * scale;
  const Wide value = op == OpId::var ? variance : std::sqrt(variance);
  if (moments.overflows) return Expected::anything(static_cast<double>(value));
  const auto error = [&](Wide g) {
    return (op == OpId::var ? scale * moments.variance_error(g)
                            : std::sqrt(scale) * moments.deviation_error(g)) +
           6 * u * value;
  };
  return bounded(value, moments.growth, error,
                 std::max<Wide>(moments.accumulator.most_error * value, error(moments.careful_growth())));
}

template <class Wide>
void normalise(OpId op, const Row& x, const Attributes& attributes, FunctionRef<Affine()> affine,
               RowSink sink) {
  const Moments<Wide> moments(x, op != OpId::rms_norm);
  const Wide u = moments.accumulator.u;
  const bool on_std = op != OpId::rms_norm && attributes.eps_on == EpsOn::std;
  const Wide divisor =
      on_std ? std::sqrt(moments.variance) + attributes.eps : std::sqrt(moments.variance + attributes.eps);

  // For each bound, the error of z is shift + |z| * stretch, and a little for a form that folds the mean.
  const auto shift_of = [&](Wide g) { return moments.mean_error(g) / divisor; };
  const auto stretch_of = [&](Wide g) {
    return (on_std ? moments.deviation_error(g) / divisor
                   : moments.variance_error(g) / (2 * divisor * divisor)) +
           8 * u + (op == OpId::rms_norm ? 2.5 : 3.5) * moments.step;
  };
  const auto useful = [&](const auto& error) {
    const Wide most = std::max<Wide>(moments.accumulator.most_error, error(moments.careful_growth()));
    const Wide sound =
        std::isinf(moments.growth.sound) ? most : std::min<Wide>(error(moments.growth.sound), most);
    return Both<Wide>{sound, std::min<Wide>(error(moments.growth.tight), sound)};
  };
  const Both<Wide> shift = useful(shift_of);
  const Both<Wide> stretch = useful(stretch_of);
  // The divisor may come out as zero, or its reciprocal may overflow.
  const bool singular = on_std ? divisor * moments.accumulator.largest < 4
                               : divisor * divisor < 8 * moments.accumulator.underflow;
  const bool undefined = moments.overflows || singular;

  for (const double value : x.values) {
    const auto [weight, bias, is_wider, weight_error] = affine();
    const Wide z = (value - moments.mean) / divisor;
    const Wide result = z * weight + bias;
    // Rounding the weight and bias to the dtype of x is one more of the steps that leniency allows.
    const Wide narrowing =
        (is_wider ? moments.step * (std::abs(z * weight) + std::abs(bias)) : 0) + std::abs(z) * weight_error;
    const auto error = [&, size = std::abs(weight), added = std::abs(bias)](Wide z_shift, Wide z_stretch) {
      const Wide z_error =
          z_shift + std::abs(z) * z_stretch + 2 * u * (std::abs(value) + std::abs(moments.mean)) / divisor;
      const Wide before_bias = added == 0 ? 0 : moments.step * size * std::abs(z);
      return size * z_error + 2 * u * (size * std::abs(z) + added) + before_bias + narrowing +
             (2 + size + std::abs(z)) * (moments.accumulator.underflow + moments.step_underflow);
    };
    if (undefined || std::isinf(weight) || std::abs(z * weight) > moments.accumulator.largest / 4) {
      sink(Expected::anything(static_cast<double>(result)));
    } else if (std::isinf(divisor)) {
      sink(Expected::exactly(static_cast<double>(result)));
    } else {
      sink(Expected::around(result, error(shift.sound, stretch.sound), error(shift.tight, stretch.tight)));
    }
  }
}

}  // namespace

Expected spread(OpId op, const Row& x, Index correction) {
  return in_wide_type(x.dtype, [&]<class Wide>(Wide) { return spread_of<Wide>(op, x, correction); });
}

void norm(OpId op, const Row& x, const Attributes& attributes, FunctionRef<Affine()> affine, RowSink sink) {
  in_wide_type(x.dtype, [&]<class Wide>(Wide) { normalise<Wide>(op, x, attributes, affine, sink); });
}

}  // namespace stridecheck::reference
