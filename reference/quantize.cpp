// The scale is judged within a bound, and then each element against the kernel's own scale.
#include "stridecheck/core/geometry.hpp"
#include "stridecheck/reference/families.hpp"
#include "stridecheck/reference/indexing.hpp"

namespace stridecheck::reference {
namespace {

constexpr FloatFormat single = format_of(DType::f32);
/// Kernels keep the scale from 0 by a floor on it, or on the largest magnitude. None in use is higher.
constexpr double highest_floor = 1e-5;

double largest_in(DType to) {
  return is_float(to) ? format_of(to).largest() : static_cast<double>(highest_integer(to));
}

Expected scale_of(double amax, DType from, DType to, Rules rules) {
  const double scale = amax / largest_in(to);
  if (!std::isfinite(scale) && !rules.canonical()) return Expected::anything(scale);
  const double error = (5 * single.unit_roundoff() + 2 * rules.step_roundoff(from)) * scale +
                       single.smallest_subnormal() + rules.step_underflow(from);
  Expected expected = Expected::around(scale, error, error);
  if (!rules.canonical() && scale < highest_floor) expected.admit(amax == 0 ? 1 : highest_floor);
  return expected;
}

Expected quantized(double x, double scale, DType from, DType to, Rules rules) {
  const double largest = largest_in(to);
  const auto nearest = [&](double value) {
    value = std::clamp(value, -largest, largest);
    return is_float(to) ? value : std::nearbyint(value);
  };
  const double quotient = x == 0 ? 0 : x / scale;
  // The reciprocal of a subnormal scale may overflow.
  const bool is_disputed = scale > 0 && scale < single.smallest_normal() && !rules.canonical();
  if (!std::isfinite(scale) || std::isnan(quotient) || is_disputed)
    return Expected::anything(std::isnan(quotient) ? 0 : nearest(quotient));
  Expected expected = Expected::exactly(nearest(quotient));
  const double share = 8 * single.unit_roundoff() + 2 * rules.step_roundoff(from);
  for (const double sign : {-1, 1}) expected.admit(nearest(quotient * (1 + sign * share)));
  if (rules.flushes_subnormals() && std::abs(x) < format_of(from).smallest_normal()) expected.admit(0);
  return expected;
}

}  // namespace

void evaluate_quantize(const Call& call, Rules rules, Sink sink, Part part, Wanted wanted) {
  const View& x = call.inputs[0];
  const DType to = call.attributes.to;
  const int last = x.rank() - 1;
  const Index length = group_size(call);
  std::vector<double> values;
  for_each_line(x.shape, last, part, [&](Index row, const Dims& first) {
    read_line(x, first, last, values);
    for (Index start = 0; start < std::ssize(values); start += length) {
      const Index position = row * std::ssize(values) + start;
      double amax = 0;
      for (Index i = start; i < start + length; ++i)
        amax = std::isnan(amax) ? amax : std::max(std::abs(values[i]), amax);
      const Expected own = scale_of(amax, x.dtype, to, rules);
      if (wanted.output == 1) {
        sink(position / length, own);
        continue;
      }
      Bits bits = own.answer(DType::f32);
      if (wanted.given != nullptr && std::isfinite(amax)) {
        bits = load_bits((*wanted.given)[1].data() + position / length * bytes_of(DType::f32), DType::f32);
      }
      for (Index i = 0; i < length; ++i)
        sink(position + i, quantized(values[start + i], float_value(DType::f32, bits), x.dtype, to, rules));
    }
  });
}

}  // namespace stridecheck::reference
