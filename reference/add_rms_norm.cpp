#include "stridecheck/reference/arithmetic.hpp"
#include "stridecheck/reference/families.hpp"
#include "stridecheck/reference/indexing.hpp"
#include "stridecheck/reference/row_ops.hpp"

namespace stridecheck::reference {
namespace {

double root_mean_square(const std::vector<double>& values, double eps) {
  const auto squares = sum_of<long double>(
      std::ssize(values), [&](Index i) { return static_cast<long double>(values[i]) * values[i]; });
  return static_cast<double>(std::sqrt(squares / static_cast<long double>(values.size()) + eps));
}

/// Ours normalise the total as it is stored. Others may take an element, the mean square, or both from before
/// it was rounded.
void admit_unrounded(Expected& expected, double weighted, double rounded_weighted, double root,
                     double rounded_root) {
  const Range sound = expected.sound;
  const Range tight = expected.tight;
  for (const double other : {weighted / root, weighted / rounded_root, rounded_weighted / root}) {
    const double shift = other - expected.value;
    if (!std::isfinite(shift)) {
      expected.admit(other);
    } else if (!sound.empty()) {
      expected.sound.cover({sound.low + shift, sound.high + shift});
      expected.tight.cover({tight.low + shift, tight.high + shift});
    }
  }
}

}  // namespace

void evaluate_add_rms_norm(const Call& call, Rules rules, Sink sink, Part part, std::size_t output) {
  const View& x = call.inputs[0];
  const int last = x.rank() - 1;
  const Index width = x.shape[last];
  const double offset = call.attributes.weight_offset;
  std::vector<double> weights(static_cast<std::size_t>(width), 1);
  if (call.inputs.size() > 2) read_line(call.inputs[2], {0}, 0, weights);
  const bool is_wider = offset != 0 || call.inputs.back().dtype != x.dtype;
  const double roundoff =
      offset == 0 ? 0 : 2 * format_of(compute_type(x.dtype)).unit_roundoff() + rules.step_roundoff(x.dtype);
  std::vector<double> totals;
  std::vector<double> rounded;
  for_each_line(x.shape, last, part, [&](Index row, const Dims& first) {
    read_line(x, first, last, totals);
    read_line(call.inputs[1], first, last, rounded);
    for (Index i = 0; i < width; ++i) {
      if (output == 1)
        sink(row * width + i, float_formula({OpId::add, {}}, x.dtype, {0, totals[i], rounded[i]}, rules));
      totals[i] += rounded[i];
      rounded[i] = round_to(x.dtype, round_to(compute_type(x.dtype), totals[i]));
    }
    if (output == 1) return;
    const double root = root_mean_square(totals, call.attributes.eps);
    const double rounded_root = root_mean_square(rounded, call.attributes.eps);
    Index i = 0;
    const auto affine = [&] {
      return Affine{weights[i] + offset, 0, is_wider, roundoff * (std::abs(weights[i]) + std::abs(offset))};
    };
    norm(OpId::rms_norm, {rounded, x.dtype, rules}, call.attributes, affine, [&](Expected expected) {
      const double weight = weights[i] + offset;
      if (is_half(x.dtype) && !rules.canonical()) {
        admit_unrounded(expected, totals[i] * weight, rounded[i] * weight, root, rounded_root);
        expected.may_be_anything |= std::isfinite(root) && !std::isfinite(rounded_root);
      }
      sink(row * width + i++, expected);
    });
  });
}

}  // namespace stridecheck::reference
