#include "stridecheck/conformance/data/data.hpp"

#include <numbers>

namespace stridecheck::conformance {
namespace {

using reference::Bits;
using reference::power_of_two;

/// A sum of four uniforms, with mean 0, variance 1 and a full mantissa. It needs no library
/// function, whose last bit could differ between platforms.
double bell(Random& random) {
  const std::uint64_t word = random.next();
  const auto sum = static_cast<std::int64_t>((word & 0xFFFF) + (word >> 16 & 0xFFFF) + (word >> 32 & 0xFFFF) +
                                             (word >> 48));
  const double fine = static_cast<double>(static_cast<std::int64_t>(word >> 11)) * 0x1p-53;
  return (static_cast<double>(sum) + fine - 131070.5) * (std::numbers::sqrt3 / 65536);
}

double special_real(Random& random) { return random.pick<double>({NAN, INFINITY, -INFINITY, 0.0, -0.0}); }

/// At or just beside a point halfway between two f16, bf16 or f32 values.
double near_tie(Random& random) {
  const double half_step = power_of_two(random.pick({-11, -8, -24}));
  const auto odd = static_cast<double>(2 * random.between(0, 7) + 1);
  const double nudge = random.pick({0.0, 0x1p-40, -0x1p-40});
  return (1 + odd * half_step + nudge) * power_of_two(random.below(20) - 10);
}

double edge_size(DType dtype, Random& random) {
  const reference::FloatFormat format = reference::format_of(dtype);
  switch (random.below(8)) {
    case 0: return random.pick({5.5, 10.0, 20.0, 87.0, 88.7, 90.0, 104.0, 709.7, 710.0, 745.0});
    case 1:
      return random.pick({format.largest(), format.largest() / 2, power_of_two(format.max_exponent / 2 + 1),
                          format.smallest_normal(), format.smallest_normal() / 3,
                          format.smallest_subnormal()});
    case 2:
      return random.pick({0.5, 1.0, 1.5, 2.5, 127.5, 128.0, 129.0, 32767.5, 32768.0, 65504.0, 65519.0,
                          65520.0, 0x1p31, 0x1p31 - 128, 0x1p32, 0x1p63, 0x1p-24, 0x1p-25, 0x1.8p-24});
    case 3: return near_tie(random);
    case 4: return 25 * random.fraction();
    case 5: return (dtype == DType::f64 ? 760 : 110) * random.fraction();
    default: {
      const double scale = power_of_two(format.min_exponent() + random.below(Index{2} * format.max_exponent));
      return scale * (1 + random.fraction());
    }
  }
}

/// Every magnitude is as likely as any other.
std::int64_t spread_integer(DType dtype, Random& random) {
  const std::int64_t full = reference::integer_value(dtype, random.next());
  return full >> random.below(8 * bytes_of(dtype) - 2);
}

std::int64_t edge_integer(DType dtype, Random& random) {
  if (random.one_in(2)) {
    return random.pick<std::int64_t>(
        {lowest_integer(dtype), lowest_integer(dtype) + 1, highest_integer(dtype), 0, 1, -1});
  }
  // At or just beside a tie of some float type.
  const int top = random.below(8 * bytes_of(dtype) - 1);
  const int tie = top - random.pick({8, 11, 24, 53});
  const std::int64_t size =
      (std::int64_t{1} << top) + (tie > 0 ? std::int64_t{1} << tie : 0) + random.between(-1, 1);
  return random.one_in(2) ? size : -size;
}

/// One of the floats that are read has it, by the seed.
bool has_lone_value(const Step& step, std::size_t operand) {
  std::vector<std::size_t> floats;
  for (std::size_t i = 0; i < step.operand_count(); ++i) {
    if (is_float(step.operand(i).dtype) && is_read(*step.op, *step.operand(i).spec, step.attributes))
      floats.push_back(i);
  }
  return !floats.empty() && floats[step.seed % floats.size()] == operand;
}

}  // namespace

OperandData::OperandData(const Step& step, std::size_t operand)
    : pattern_(pattern_of(step, operand)),
      dtype_(step.operand(operand).dtype),
      operand_(static_cast<Index>(operand)),
      count_(volume(step.operand(operand).shape)),
      key_(hash(step.seed, operand)),
      domain_(domain_of(step, operand)),
      own_(transformer_data(step, operand)) {
  const OperandSpec& spec = *step.operand(operand).spec;
  if ((is_float(dtype_) || dtype_ == DType::boolean) && RowData::applies(step, operand))
    rows_.emplace(step, operand);
  if (spec.role == Role::index) indices_.emplace(step, operand);
  if (spec.pattern != nullptr) range_ = spec.pattern->reals;
  if (Random lone(hash(key_, "lone"));
      pattern_ == Data::lone && count_ > 0 && has_lone_value(step, operand)) {
    const Index anywhere = lone.between(0, count_ - 1);
    lone_position_ = lone.pick<Index>({0, count_ - 1, anywhere, anywhere});
  }
}

/// Beside rows of a special kind, a weight, a bias or an addend is ordinary. Beside a probe it is whole.
Data OperandData::pattern_of(const Step& step, std::size_t operand) {
  if (!RowData::applies(step, 0) || RowData::applies(step, operand)) return step.data;
  return step.data == Data::probe ? Data::ramp : Data::normal;
}

OperandData::Domain OperandData::domain_of(const Step& step, std::size_t operand) {
  // Doubles must hold the arithmetic that such an op's reference does.
  if (has_empirical_bound(*step.op)) return Domain::small;
  if (is_float(step.dtype) || step.data == Data::traps) return Domain::any;
  const Formula formula = formula_of(*step.op, step.attributes);
  const bool is_only_input = step.inputs.size() == 1 && operand == 0;
  if (formula.outer == OpId::div && operand < step.inputs.size()) {
    // No inner op makes 0 or -1 of these, even in i8.
    if (is_only_input) return Domain::from_2_to_11;
    return operand == 0 ? Domain::odd_17_to_31 : Domain::from_2_to_4;
  }
  if (formula.inner != OpId::div) return Domain::any;
  if (is_only_input) return step.attributes.value.integer() == -1 ? Domain::not_lowest : Domain::any;
  return operand == 1 && step.inputs.size() == 2 ? Domain::divisor : Domain::any;
}

std::int64_t OperandData::within_domain(std::int64_t value) const {
  switch (domain_) {
    case Domain::divisor: return value == 0 || value == -1 ? 3 : value;
    case Domain::not_lowest: return std::max(value, lowest_integer(dtype_) + 1);
    case Domain::odd_17_to_31: return 17 + 2 * (value & 7);
    case Domain::from_2_to_4: return 2 + (value & 127) % 3;
    case Domain::from_2_to_11: return 2 + (value & 127) % 10;
    case Domain::small: return static_cast<std::int8_t>(value);
    default: return value;
  }
}

Bits OperandData::raw_bits(Index position, Random& random) const {
  if (pattern_ == Data::bits) return random.next();
  const auto count = static_cast<Bits>(position);
  // Two 8-bit operands run through every pair. Wider ones run through their top 16 bits.
  if (bytes_of(dtype_) == 1) return operand_ % 2 == 0 ? count : count >> 8;
  const Index low_bits = 8 * bytes_of(dtype_) - 16;
  const Bits top = operand_ == 0 ? count : count * (key_ | 1);
  return top << low_bits | (random.next() & ((Bits{1} << low_bits) - 1));
}

double OperandData::real(Index position, Random& random) const {
  if (own_ || rows_) {
    const double noise = bell(random);
    return own_ ? own_(position, noise, random) : rows_->at(position, noise, random);
  }
  switch (pattern_) {
    case Data::lone:
      return position == lone_position_ ? random.pick<double>({NAN, INFINITY, -INFINITY}) : bell(random);
    case Data::positive: return 0.5 + random.fraction();
    case Data::special:
    case Data::traps:
      return random.one_in(position >= count_ - 3 ? 2 : 5) ? special_real(random) : bell(random);
    case Data::range: {
      const double size = std::min(edge_size(dtype_, random), reference::format_of(dtype_).largest());
      return random.one_in(2) ? size : -size;
    }
    default: return bell(random);
  }
}

std::int64_t OperandData::integer(Random& random) const {
  switch (pattern_) {
    case Data::positive: return random.between(1, 100);
    case Data::special:
    case Data::range: return random.one_in(3) ? spread_integer(dtype_, random) : edge_integer(dtype_, random);
    case Data::traps:
      return random.pick<std::int64_t>({0, -1, 1, lowest_integer(dtype_), spread_integer(dtype_, random)});
    default: return spread_integer(dtype_, random);
  }
}

Bits OperandData::float_at(Index position, Random& random) const {
  if (is_raw()) return raw_bits(position, random);
  double value =
      pattern_ == Data::ramp && !own_ ? static_cast<double>(ramp(position)) : real(position, random);
  // A finite pattern stays finite in fp8 too.
  const double largest = reference::format_of(dtype_).largest();
  if (bytes_of(dtype_) == 1 && std::isfinite(value)) value = std::clamp(value, -largest, largest);
  return reference::float_bits(dtype_, value);
}

bool OperandData::truth(Index position, Random& random) const {
  if (own_) return own_(position, 0, random) != -HUGE_VAL;
  if (rows_) return rows_->is_set(position, random);
  return pattern_ == Data::positive || (pattern_ == Data::ramp ? ramp(position) % 2 == 1 : random.one_in(2));
}

[[gnu::flatten]] Bits OperandData::at(Index position) const {
  Random random(key_ + static_cast<std::uint64_t>(position) * 0xD1342543DE82EF95);
  if (is_float(dtype_)) {
    const Bits bits = float_at(position, random);
    return range_ ? brought_within(bits, dtype_, *range_) : bits;
  }
  if (indices_) return reference::integer_bits(dtype_, indices_->at(position, random));
  if (dtype_ == DType::boolean) return truth(position, random) ? 1 : 0;
  const std::int64_t value = pattern_ == Data::ramp ? ramp(position) : integer(random);
  const Bits bits = is_raw() ? raw_bits(position, random) : static_cast<Bits>(value);
  return reference::integer_bits(dtype_, within_domain(reference::integer_value(dtype_, bits)));
}

}  // namespace stridecheck::conformance
