#include "stridecheck/conformance/generate/data.hpp"

#include <numbers>

#include "stridecheck/core/custom_op.hpp"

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

}  // namespace

OperandData::OperandData(const Step& step, std::size_t operand)
    : pattern_(pattern_of(step, operand)),
      dtype_(step.operand(operand).dtype),
      operand_(static_cast<Index>(operand)),
      count_(volume(step.operand(operand).shape)),
      key_(hash(step.seed, operand)),
      domain_(domain_of(step, step.operand(operand).name)) {
  if (is_float(dtype_) && RowData::applies(step, operand)) rows_.emplace(step, operand);
  if (const CustomOp* custom = step.op->custom; custom != nullptr && !is_float(dtype_)) {
    const std::optional<Term>& limit = custom->operands[operand].limit;
    if (limit) {
      limit_ = std::min(limit->value(custom->bind(*BoundCall(step))) - 1, highest_integer(dtype_) - 1) + 1;
    }
    // Doubles must hold the reference's arithmetic on them.
    domain_ = Domain::small;
  }
}

/// Beside rows of a special kind, a weight, a bias or an addend is ordinary. Beside a probe it is whole.
Data OperandData::pattern_of(const Step& step, std::size_t operand) {
  if (!RowData::applies(step, 0) || RowData::applies(step, operand)) return step.data;
  return step.data == Data::probe ? Data::ramp : Data::normal;
}

OperandData::Domain OperandData::domain_of(const Step& step, std::string_view operand) {
  if (is_float(step.dtype) || step.data == Data::traps) return Domain::any;
  const Formula formula = formula_of(*step.op, step.attributes);
  if (formula.outer == OpId::div && operand != "out") {
    // No inner op makes 0 or -1 of these, even in i8.
    if (operand == "x") return Domain::from_2_to_11;
    return operand == "a" ? Domain::odd_17_to_31 : Domain::from_2_to_4;
  }
  if (formula.inner != OpId::div) return Domain::any;
  if (operand == "x" && step.attributes.value.integer() == -1) return Domain::not_lowest;
  return operand == "b" ? Domain::divisor : Domain::any;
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
  if (rows_) {
    const double noise = bell(random);
    return rows_->at(position, noise, random);
  }
  switch (pattern_) {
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

Bits OperandData::at(Index position) const {
  Random random(key_ + static_cast<std::uint64_t>(position) * 0xD1342543DE82EF95);
  const bool raw = pattern_ == Data::bits || pattern_ == Data::every;
  const auto ramp = [&] { return 1 + (position + 10 * operand_) % 127; };
  if (is_float(dtype_)) {
    if (raw) return raw_bits(position, random);
    return reference::float_bits(
        dtype_, pattern_ == Data::ramp ? static_cast<double>(ramp()) : real(position, random));
  }
  if (limit_ > 0) return reference::integer_bits(dtype_, random.between(0, limit_ - 1));
  const std::int64_t value = pattern_ == Data::ramp ? ramp() : integer(random);
  const Bits bits = raw ? raw_bits(position, random) : static_cast<Bits>(value);
  return reference::integer_bits(dtype_, within_domain(reference::integer_value(dtype_, bits)));
}

}  // namespace stridecheck::conformance
