#include "stridecheck/conformance/data/limited_data.hpp"

#include "stridecheck/core/geometry.hpp"

namespace stridecheck::conformance {

IndexData::IndexData(const Step& step, std::size_t operand)
    : pattern_(step.data),
      is_distinct_(step.operand(operand).spec->is_distinct),
      count_(volume(step.operand(operand).shape)),
      key_(hash(hash(step.seed, "indices"), operand)) {
  const Operand& own = step.operand(operand);
  if (const OperandPattern* pattern = own.spec->pattern) {
    range_ = pattern->integer_range(bind_symbols(*BoundCall(step)), step.item_of(operand), own.dtype)
                 .value_or(range_);
    skip_ = pattern->skip;
  } else {
    const IndexRange valid(*BoundCall{step});
    range_.high = std::clamp<Index>(valid.count - 1, 0, highest_integer(own.dtype));
    const bool fits =
        valid.ignored >= lowest_integer(own.dtype) && valid.ignored <= highest_integer(own.dtype);
    if (fits) skip_ = valid.ignored;
    is_sorted_ = pattern_ == Data::ramp;
  }
  // Only `edges` has a dtype's very highest value: the other patterns are frozen without it.
  highest_drawn_ = std::max(std::min(range_.high, highest_integer(own.dtype) - 1), range_.low);
}

/// A permutation of the range, by rounds that are each one on a power of two, until one lands inside.
Index IndexData::distinct_at(Index position) const {
  const auto size = static_cast<std::uint64_t>(range_.high - range_.low) + 1;
  if (pattern_ == Data::edges)
    return position % 2 == 0 ? range_.high - position / 2 : range_.low + position / 2;
  const std::uint64_t mask = std::bit_ceil(size) - 1;
  auto value = static_cast<std::uint64_t>(position);
  do {
    for (std::uint64_t round = 0; round < 3; ++round) {
      value = (value * (hash(key_, round) | 1) + hash(key_, round + 3)) & mask;
      value ^= value >> (std::bit_width(mask) / 2 + 1);
    }
  } while (value >= size);
  return range_.low + static_cast<Index>(value);
}

Index IndexData::at(Index position, Random& random) const {
  if (skip_ && pattern_ != Data::positive) {
    // Now and then a whole operand is skipped, as a batch of nothing but padding is.
    const bool skips_all = pattern_ == Data::edges && hash(key_, "all") % 8 == 0;
    if (skips_all || random.one_in(pattern_ == Data::edges ? 3 : 6)) return *skip_;
  }
  if (is_distinct_) return distinct_at(position);
  if (is_sorted_) {
    const Index step = key_ % 2 == 0 ? position : count_ - 1 - position;
    return static_cast<Index>(static_cast<__int128_t>(step) * (range_.high + 1) / count_);
  }
  if (pattern_ == Data::edges) {
    const Index inset = std::min<Index>(random.one_in(4) ? 1 : 0, range_.high - range_.low);
    return (position == 0 || (position + 1 < count_ && random.one_in(2))) ? range_.high - inset
                                                                          : range_.low + inset;
  }
  if (pattern_ != Data::duplicates) return random.between(range_.low, highest_drawn_);
  return Random(hash(key_, static_cast<std::uint64_t>(random.below(static_cast<Index>(key_ % 3) + 1))))
      .between(range_.low, range_.high);
}

reference::Bits brought_within(reference::Bits bits, DType dtype, Ends<double> range) {
  const auto [low, high] = range;
  const double given = reference::float_value(dtype, bits);
  if (given >= low && given <= high) return bits;
  const double largest = reference::format_of(dtype).largest();
  const double bottom = std::max(low, -largest);
  const double top = std::min(high, largest);
  double value = std::isnan(given) ? 0 : given;
  if (std::isfinite(given) && std::isfinite(high - low)) {
    const double share = static_cast<double>(hash(0, std::bit_cast<std::uint64_t>(given)) >> 11) * 0x1p-53;
    value = low + share * (high - low);
  } else if (std::isfinite(given)) {
    value = given < low ? low + (low - given) : high - (given - high);
  }
  bits = reference::float_bits(dtype, std::clamp(value, std::min(bottom, top), top));
  // Rounding may have crossed an end. Next to a float lies the one whose bits are next to its own.
  const double rounded = reference::float_value(dtype, bits);
  if (rounded >= low && rounded <= high) return bits;
  return (rounded < low) != std::signbit(rounded) ? bits + 1 : bits - 1;
}

}  // namespace stridecheck::conformance
