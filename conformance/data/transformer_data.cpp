#include "stridecheck/conformance/data/transformer_data.hpp"

#include "stridecheck/conformance/data/data.hpp"

namespace stridecheck::conformance {
namespace {

/// A point on the unit circle, without a library's cos and sin.
ValueSource angles(const Step& step, bool is_sine) {
  return [key = hash(step.seed, "angles"), is_sine](Index position, double, Random&) {
    Random angle(hash(key, static_cast<std::uint64_t>(position)));
    const double t = 2 * angle.fraction() - 1;
    const double sign = angle.one_in(2) ? -1 : 1;
    return sign * (is_sine ? 2 * t : 1 - t * t) / (1 + t * t);
  };
}

ValueSource block_scales(const Step& step) {
  if (step.data == Data::probe) return [](Index, double, Random&) { return 1.0; };
  const int spread = step.data == Data::scaled ? 12 : 3;
  const int middle = step.dtype == DType::i8 ? -6 : -1;
  return [=](Index, double, Random& random) {
    const double power = reference::power_of_two(middle - spread + random.below(2 * spread));
    return power * (1 + random.fraction());
  };
}

/// The slices that no index names hold NaN.
ValueSource gathered_table(const Step& step) {
  const OperandData indices(step, 1);
  std::vector<Index> named;
  for (Index i = 0; i < volume(step.inputs[1].shape); ++i) named.push_back(static_cast<Index>(indices.at(i)));
  std::ranges::sort(named);
  const Dims& shape = step.inputs[0].shape;
  const int axis = from_front(step.attributes.axis, shape.size());
  return [named, slice = row_major_strides(shape)[axis], extent = shape[axis]](Index position, double noise,
                                                                               Random&) {
    return std::ranges::binary_search(named, position / slice % extent) ? noise : NAN;
  };
}

}  // namespace

ValueSource transformer_data(const Step& step, std::size_t operand) {
  const Family family = step.op->family();
  if (family == Family::attention) return attention_data(step, operand);
  if (family == Family::rotation && operand > 0) return angles(step, operand == 2);
  if (family == Family::scaled_product && (operand == 2 || operand == 3)) return block_scales(step);
  const bool is_noise =
      step.data == Data::normal || step.data == Data::edges || step.data == Data::duplicates;
  if (family == Family::gather && operand == 0 && is_float(step.dtype) && is_noise)
    return gathered_table(step);
  return {};
}

}  // namespace stridecheck::conformance
