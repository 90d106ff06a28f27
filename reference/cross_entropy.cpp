#include "stridecheck/reference/exponentials.hpp"
#include "stridecheck/reference/families.hpp"
#include "stridecheck/reference/indexing.hpp"

namespace stridecheck::reference {
namespace {

template <class Wide>
Expected loss_of(const Row& x, Index target, double smoothing) {
  const double top = top_of(x);
  if (!std::isfinite(top)) return without_top(x, top);
  const Exponentials<Wide> sum(x, top);
  const Wide u = sum.accumulator.u;
  const Wide logarithm = std::log(sum.total);
  const auto surprise = [&](Index i) { return top - Wide{x[i]} + logarithm; };
  Wide loss = surprise(target);
  Both<Wide> error = sum.log_error();
  if (smoothing > 0) {
    // A kernel sums either the logits or the log-probabilities.
    const auto n = static_cast<Wide>(x.size());
    const auto logits = sum_of<Terms<Wide>>(x.size(), [&](Index i) { return Terms<Wide>::of(x[i]); });
    const auto surprises =
        sum_of<Terms<Wide>>(x.size(), [&](Index i) { return Terms<Wide>::of(surprise(i)); });
    const Wide rounded = 2 * u * loss;
    loss = (smoothing < 1 ? (1 - smoothing) * loss : 0) + smoothing * surprises.sum / n;
    const Wide largest = std::max(logits.magnitude, surprises.magnitude);
    if (std::isinf(rounded) ? smoothing == 1
                            : std::isfinite(largest) && largest > sum.accumulator.largest / 4) {
      return Expected::anything(static_cast<double>(loss));
    }
    for (const Terms<Wide>& terms : {logits, surprises}) {
      const Both<Wide> added = summation_error(terms, x.size(), false, sum.accumulator);
      const Wide scaled = (6 * u + 2 * sum.step) * std::abs(terms.sum);
      error.sound += smoothing * (added.sound + scaled) / n + rounded;
      error.tight += smoothing * (added.tight + scaled) / n + rounded;
    }
  }
  const Wide own = (4 * u + (smoothing > 0 ? 4 : 2) * sum.step) * loss;
  Expected expected = Expected::around(loss, error.sound + own, error.tight + own);
  // The loss is f32, but a half type may have held the log-probabilities.
  const double lowest = smoothing > 0 ? std::ranges::min(x.values) : x[target];
  expected.may_be_anything =
      sum.step > 0 && std::isfinite(lowest) && top - lowest + logarithm > format_of(x.dtype).largest();
  if (std::isinf(loss) && smoothing > 0) expected.may_be_nan = !x.rules.canonical();
  return expected;
}

}  // namespace

void evaluate_cross_entropy(const Call& call, Rules rules, Sink sink, Part part) {
  const View& x = call.inputs[0];
  const View& targets = call.inputs[1];
  std::vector<double> values;
  for_each_line(x.shape, 1, part, [&](Index row, const Dims& first) {
    const Index target = integer_value(targets.dtype, bits_at(targets, {row}));
    if (target == call.attributes.ignore_index) return sink(row, Expected::exactly(0));
    read_line(x, first, 1, values);
    sink(row, in_wide_type(x.dtype, [&]<class Wide>(Wide) {
           return loss_of<Wide>({values, x.dtype, rules}, target, call.attributes.smoothing);
         }));
  });
}

}  // namespace stridecheck::reference
