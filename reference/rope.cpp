#include "stridecheck/reference/arithmetic.hpp"
#include "stridecheck/reference/families.hpp"
#include "stridecheck/reference/indexing.hpp"

namespace stridecheck::reference {
namespace {

/// a * cos + b * sin. `narrowings` counts the times that leniency lets each product meet a half type.
template <class Wide>
Expected turned(Wide a, Wide cos, Wide b, Wide sin, DType dtype, int narrowings, Rules rules) {
  const FloatFormat format = format_of(compute_type(dtype));
  const Wide value = a * cos + b * sin;
  const Wide size = std::abs(a * cos) + std::abs(b * sin);
  const double step = rules.step_roundoff(dtype);
  const double largest = step > 0 ? format_of(dtype).largest() : format.largest();
  for (const auto& [channel, factor] : {std::pair{a, cos}, {b, sin}}) {
    if (std::isfinite(channel) && std::isfinite(factor) && std::abs(channel * factor) > largest)
      return Expected::anything(static_cast<double>(value));
  }
  const Wide factors = 2 + std::abs(a) + std::abs(b);
  const Wide flushed = rules.flushes_subnormals()
                           ? (factors + std::abs(cos) + std::abs(sin)) * format_of(dtype).smallest_normal()
                           : 0;
  const Wide error = (2 * format.unit_roundoff() + narrowings * step) * size +
                     2 * format.smallest_subnormal() +
                     (narrowings > 1 ? factors : 2) * rules.step_underflow(dtype) + flushed;
  return Expected::around(value, error, error);
}

}  // namespace

void evaluate_rope(const Call& call, Rules rules, Sink sink, Part part) {
  const View& x = call.inputs[0];
  const int last = x.rank() - 1;
  Dims angles = x.shape;
  const Index pairs = angles[last] = call.inputs[1].shape.back();
  const View cos = stretch(call.inputs[1], angles, x.rank() - call.inputs[1].rank());
  const View sin = stretch(call.inputs[2], angles, x.rank() - call.inputs[2].rank());
  const bool is_interleaved = call.attributes.pairs == Pairs::interleaved;
  for_each_index(x.shape, part, [&](Index position, const Dims& index) {
    const Index channel = index[last];
    if (channel >= 2 * pairs) return sink(position, Expected::of_bits(bits_at(x, index)));
    const bool is_second = is_interleaved ? channel % 2 == 1 : channel >= pairs;
    Dims partner = index;
    partner[last] += (is_second ? -1 : 1) * (is_interleaved ? 1 : pairs);
    Dims angle = index;
    angle[last] = is_interleaved ? channel / 2 : channel % pairs;
    sink(position, in_wide_type(x.dtype, [&]<class Wide>(Wide) {
           return turned<Wide>(float_at(x, index), float_at(cos, angle), float_at(x, partner),
                               (is_second ? 1 : -1) * float_at(sin, angle), x.dtype,
                               cos.dtype == x.dtype ? 1 : 2, rules);
         }));
  });
}

}  // namespace stridecheck::reference
