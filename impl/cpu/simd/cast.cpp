// Casts between every pair of dtypes, each with one rounding.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stridecheck/impl/cpu/simd/cast.cpp"
#include <hwy/foreach_target.h>

#include <bit>
#include <cmath>

#include "stridecheck/impl/cpu/kernels.hpp"
#include "stridecheck/impl/cpu/simd/dispatch.hpp"
#include "stridecheck/impl/cpu/simd/integers-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridecheck::cpu::HWY_NAMESPACE {
namespace {

/// Whole vectors of every dtype.
constexpr Index block = std::max<Index>(Integers<DType::i8>::lanes, 4);

template <DType Type>
using Block = std::array<typename VectorsOf<Type>::T, block>;

/// Rounds to odd: an inexact result has its last bit set, so rounding it again to a half type gives
/// what one rounding would.
HWY_INLINE float narrow_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  const auto grew = static_cast<std::uint32_t>(std::abs(static_cast<double>(nearest)) > std::abs(value));
  const auto inexact = static_cast<std::uint32_t>(static_cast<double>(nearest) != value);
  return std::bit_cast<float>((std::bit_cast<std::uint32_t>(nearest) - grew) | inexact);
}

/// Likewise, for a value that a double may not hold.
HWY_INLINE double widen_to_odd(std::int64_t value) {
  const std::int64_t low = value >> 53 == value >> 63 ? 0 : value & 0xFFF;
  return static_cast<double>((value - low) | (low != 0 ? 0x1000 : 0));
}

template <class To, class From>
HWY_INLINE To saturate(From value) {
  constexpr To lowest = std::numeric_limits<To>::lowest();
  constexpr auto limit = -static_cast<From>(lowest);
  const From inside = value > -limit && value < limit ? value : 0;
  const To outside = value >= limit ? std::numeric_limits<To>::max() : (value <= -limit ? lowest : To{0});
  return static_cast<To>(static_cast<To>(inside) | outside);
}

template <DType Target, class From>
HWY_INLINE auto convert(From value) {
  using To = typename VectorsOf<Target>::T;
  if constexpr (!is_float(Target) && std::is_floating_point_v<From>) {
    return saturate<To>(value);
  } else if constexpr (is_half(Target) && std::is_same_v<From, std::int64_t>) {
    return narrow_to_odd(widen_to_odd(value));
  } else if constexpr (is_half(Target) &&
                       (std::is_same_v<From, double> || std::is_same_v<From, std::int32_t>)) {
    return narrow_to_odd(value);
  } else {
    return static_cast<To>(value);
  }
}

template <DType Source, DType Target>
void run_cast(const Spans& spans, const void* /*context*/) {
  using In = VectorsOf<Source>;
  using Out = VectorsOf<Target>;
  const auto [out, in, count, stream, coming] = spans;
  if constexpr (compute_type(Source) == compute_type(Target)) {
    for (Index i = 0; i < count; i += In::lanes) {
      Out::write(In::read(in[0] + i * In::element_bytes), out + i * Out::element_bytes, stream);
    }
  } else {
    for (Index first = 0; first < count; first += block) {
      Block<Source> from;
      Block<Target> to;
      for (Index i = 0; i < block; i += In::lanes) {
        VectorsOf<compute_type(Source)>::write(In::read(in[0] + (first + i) * In::element_bytes),
                                               reinterpret_cast<std::byte*>(&from[i]));
      }
      for (Index i = 0; i < block; ++i) to[i] = convert<Target>(from[i]);
      for (Index i = 0; i < block; i += Out::lanes) {
        Out::write(VectorsOf<compute_type(Target)>::read(reinterpret_cast<const std::byte*>(&to[i])),
                   out + (first + i) * Out::element_bytes, stream);
      }
    }
  }
}

template <DType Source>
constexpr auto casts_from = for_each_dtype([]<DType Target> { return &run_cast<Source, Target>; });

SpanKernel find_cast(DType from, DType to) {
  static constexpr auto table = for_each_dtype([]<DType Source> { return casts_from<Source>; });
  return {.run = table[static_cast<std::size_t>(from)][static_cast<std::size_t>(to)], .granule = block};
}

}  // namespace
}  // namespace stridecheck::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stridecheck::cpu {

SpanKernel cast_kernel(InstructionSet set, DType from, DType to) {
  return STRIDECHECK_FOR(set, find_cast)(from, to);
}

}  // namespace stridecheck::cpu
#endif
