// Transcendental functions that are right over the whole range: NaN, infinities and subnormals too.
#if defined(STRIDECHECK_MATH_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef STRIDECHECK_MATH_INL
#undef STRIDECHECK_MATH_INL
#else
#define STRIDECHECK_MATH_INL
#endif

#include <numbers>

#include "stridecheck/impl/cpu/rows/summaries.hpp"
#include "stridecheck/impl/cpu/simd/coefficients.hpp"
#include "stridecheck/impl/cpu/simd/floats-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridecheck::cpu::HWY_NAMESPACE {

template <class V>
inline constexpr bool is_single = std::is_same_v<hn::TFromV<V>, float>;

// These two keep a NaN in x. Max and Min do that only on x86, which returns the second operand.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4
template <class V>
HWY_INLINE V at_least(V x, V low) {
  return hn::Max(low, x);
}
template <class V>
HWY_INLINE V at_most(V x, V high) {
  return hn::Min(high, x);
}
#else
template <class V>
HWY_INLINE V at_least(V x, V low) {
  return hn::IfThenElse(x < low, low, x);
}
template <class V>
HWY_INLINE V at_most(V x, V high) {
  return hn::IfThenElse(x > high, high, x);
}
#endif

template <int Scale = 1, class V, class T, std::size_t Terms>
HWY_INLINE V polynomial(V x, const std::array<T, Terms>& terms) {
  V sum = splat<V>(Scale * terms[0]);
#pragma GCC unroll 32
  for (std::size_t i = 1; i < Terms; ++i) sum = hn::MulAdd(sum, x, splat<V>(Scale * terms[i]));
  return sum;
}

template <class V>
using BitsOf = hn::Vec<hn::RebindToUnsigned<hn::DFromV<V>>>;

/// A sum with this is rounded to an integer.
template <class V>
inline constexpr double rounding_shifter = is_single<V> ? 0x1.8p23 : 0x1.8p52;

/// With x = n ln 2 + r, returns exp(r) times `Scale`, and leaves n plus `Bias` in the low bits of `exponent`.
/// A pair would go through memory, which stops GCC from interleaving several of these.
template <int Bias, int Scale = 1, class V>
HWY_INLINE V split_exp(V x, BitsOf<V>& exponent) {
  // The high part of ln 2 ends in zeros, so that its product with n is exact.
  constexpr double ln2_high = is_single<V> ? 0x1.62ep-1 : 0x1.62e42fefp-1;
  constexpr double ln2_low = is_single<V> ? std::numbers::ln2 - ln2_high : 0x1.473de6af278edp-34;
  const V shifter = splat<V>(rounding_shifter<V> + Bias);
  const V shifted = hn::MulAdd(x, splat<V>(std::numbers::log2e), shifter);
  const V n = shifted - shifter;
  const V r = hn::NegMulAdd(n, splat<V>(ln2_low), hn::NegMulAdd(n, splat<V>(ln2_high), x));
  const V one = splat<V>(Scale);
  exponent = hn::BitCast(hn::DFromV<BitsOf<V>>(), shifted);
  return hn::MulAdd(hn::MulAdd(polynomial<Scale>(r, coefficients::exp_remainder<hn::TFromV<V>>), r, one), r,
                    one);
}

template <class V>
inline constexpr int exponent_bias = std::numeric_limits<hn::TFromV<V>>::max_exponent - 1;

/// From a biased exponent in the low bits.
template <class V, class Bits>
HWY_INLINE V power_of_two(Bits exponent) {
  return hn::BitCast(hn::DFromV<V>(),
                     hn::ShiftLeft<std::numeric_limits<hn::TFromV<V>>::digits - 1>(exponent));
}

/// Where exp rounds to zero, and where it has overflowed.
template <class V>
inline constexpr double exp_floor = is_single<V> ? -104 : -746;
template <class V>
inline constexpr double exp_ceiling = is_single<V> ? 89 : 710;

#if HWY_TARGET == HWY_AVX3
// NOLINTBEGIN(portability-simd-intrinsics): Highway 1.0 has no ldexp.
HWY_INLINE hn::Vec512<float> scaled(hn::Vec512<float> x, hn::Vec512<float> exponent) {
  return {_mm512_maskz_scalef_ps(0xFFFF, x.raw, exponent.raw)};
}
HWY_INLINE hn::Vec512<double> scaled(hn::Vec512<double> x, hn::Vec512<double> exponent) {
  return {_mm512_maskz_scalef_pd(0xFF, x.raw, exponent.raw)};
}
// NOLINTEND(portability-simd-intrinsics)
#endif

/// Within about one ULP.
template <class V>
HWY_INLINE V exp(V x) {
  BitsOf<V> exponents;
  constexpr int bias = 2 * exponent_bias<V>;
  const V power =
      split_exp<bias>(at_most(at_least(x, splat<V>(exp_floor<V>)), splat<V>(exp_ceiling<V>)), exponents);
#if HWY_TARGET == HWY_AVX3
  return scaled(power, hn::BitCast(hn::DFromV<V>(), exponents) - splat<V>(rounding_shifter<V> + bias));
#else
  // 2^n comes in two factors, since it need not be a normal number itself.
  const auto first = hn::ShiftRight<1>(exponents);
  return power * power_of_two<V>(first) * power_of_two<V>(exponents - first);
#endif
}

/// exp(x) * 2^60, for x that is not positive; a softmax divides the 2^60 out again. One factor then does for
/// 2^n, and it is zero only where the quotient would be.
template <class V>
HWY_INLINE V raised_exp(V x) {
  constexpr int bias = exponent_bias<V> + raised_exp_bits;
  BitsOf<V> exponent;
  const V power = split_exp<bias>(at_least(x, splat<V>(-bias * std::numbers::ln2)), exponent);
  return power * power_of_two<V>(exponent);
}

/// A small exp is lost beside the 1, so only large ones need care: 2^n is halved, and exp(r) doubled.
template <class V>
HWY_INLINE V one_plus_exp(V x) {
  BitsOf<V> exponent;
  const V power = split_exp<exponent_bias<V> - 1, 2>(
      at_most(at_least(x, splat<V>(-50)), splat<V>(exp_ceiling<V>)), exponent);
  return hn::MulAdd(power, power_of_two<V>(exponent), splat<V>(1));
}

/// x * sigmoid(-t). Infinite x is held finite, so that a closed gate gives zero and not NaN.
template <class V>
HWY_INLINE V gated(V x, V t) {
  return at_least(x, splat<V>(std::numeric_limits<hn::TFromV<V>>::lowest())) / one_plus_exp(t);
}

/// x * Phi(x). Away from zero it comes from the distribution's tail, which does not cancel as 1 + erf does.
template <class V>
HWY_INLINE V gelu(V x) {
  const V size = at_most(hn::Abs(x), splat<V>(is_single<V> ? 16 : 40));
  const V s = splat<V>(4) / (splat<V>(4) + size);
  const V t = hn::MulSub(s, splat<V>(2), splat<V>(1));
  const V tail =
      exp(size * size * splat<V>(-0.5)) * s * polynomial(t, coefficients::normal_tail<hn::TFromV<V>>);
  const V middle =
      hn::MulAdd(x, polynomial(x * x, coefficients::normal_middle<hn::TFromV<V>>), splat<V>(0.5));
  return hn::IfThenElse(size < splat<V>(0.5), x * middle,
                        hn::NegMulAdd(size, tail, at_least(x, splat<V>(0))));
}

#if HWY_TARGET == HWY_AVX3
/// A vector holds one coefficient of sixteen short polynomials, which takes half as many multiplications.
HWY_INLINE hn::Vec512<float> gelu(hn::Vec512<float> x) {
  using V = hn::Vec512<float>;
  const hn::DFromV<V> d;
  constexpr auto& table = coefficients::mills_ratio;
  // Beyond this, the tail is below the smallest subnormal.
  const V size = at_most(hn::Abs(x), splat<V>(14.5));
  // The lookup takes the low two bits of the exponent, and the high two of the fraction.
  const auto bits = hn::BitCast(half::DU(), (size + size) + splat<V>(2));
  const hn::Indices512<float> piece{hn::ShiftRight<21>(bits).raw};
  const auto look_up = [&](std::size_t row)
                           HWY_ATTR { return hn::TableLookupLanes(hn::LoadU(d, table[row].data()), piece); };
  const V t = size - look_up(table.size() - 1);
  V ratio = look_up(0);
#pragma GCC unroll 8
  for (std::size_t row = 1; row < table.size() - 1; ++row) ratio = hn::MulAdd(ratio, t, look_up(row));
  // exp(-size^2 / 2) = 2^n * 2^r
  const V square = size * size;
  const V rate = splat<V>(-std::numbers::log2e / 2);
  const V n = hn::MulAdd(square, rate, splat<V>(rounding_shifter<V>)) - splat<V>(rounding_shifter<V>);
  const V r = hn::MulSub(square, rate, n);
  const V tail = hn::MulAdd(polynomial(r, coefficients::exp2_slope<float>), r, splat<V>(1)) * ratio;
  return hn::NegMulAdd(size, scaled(tail, n), at_least(x, splat<V>(0)));
}
#endif

}  // namespace stridecheck::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
