// Transcendental functions that are right over the whole range: NaN, infinities and subnormals too.
#if defined(STRIDECHECK_MATH_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef STRIDECHECK_MATH_INL
#undef STRIDECHECK_MATH_INL
#else
#define STRIDECHECK_MATH_INL
#endif

#include <numbers>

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

template <class V, class T, std::size_t Terms>
HWY_INLINE V polynomial(V x, const std::array<T, Terms>& terms) {
  V sum = splat<V>(terms[0]);
#pragma GCC unroll 32
  for (std::size_t i = 1; i < Terms; ++i) sum = hn::MulAdd(sum, x, splat<V>(terms[i]));
  return sum;
}

/// Within about one ULP. With x = n ln 2 + r, it is 2^n exp(r).
template <class V>
HWY_INLINE V exp(V x) {
  using T = hn::TFromV<V>;
  const hn::DFromV<V> d;
  const hn::RebindToUnsigned<decltype(d)> du;
  constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;
  constexpr int bias = std::numeric_limits<T>::max_exponent - 1;
  // The high part of ln 2 ends in zeros, so that its product with n is exact.
  constexpr double ln2_high = is_single<V> ? 0x1.62ep-1 : 0x1.62e42fefp-1;
  constexpr double ln2_low = is_single<V> ? std::numbers::ln2 - ln2_high : 0x1.473de6af278edp-34;

  x = at_most(at_least(x, splat<V>(is_single<V> ? -104 : -746)), splat<V>(is_single<V> ? 89 : 710));
  // This sum rounds n to an integer, and leaves n plus twice the bias in its low bits.
  const V shifter = splat<V>((is_single<V> ? 0x1.8p23 : 0x1.8p52) + 2 * bias);
  const V shifted = hn::MulAdd(x, splat<V>(std::numbers::log2e), shifter);
  const V n = shifted - shifter;
  const V r = hn::NegMulAdd(n, splat<V>(ln2_low), hn::NegMulAdd(n, splat<V>(ln2_high), x));
  const V one = splat<V>(1);
  const V power = hn::MulAdd(hn::MulAdd(polynomial(r, coefficients::exp_remainder<T>), r, one), r, one);

  // 2^n comes in two factors, since it need not be a normal number itself.
  const auto exponents = hn::BitCast(du, shifted);
  const auto first = hn::ShiftRight<1>(exponents);
  return power * hn::BitCast(d, hn::ShiftLeft<fraction_bits>(first)) *
         hn::BitCast(d, hn::ShiftLeft<fraction_bits>(exponents - first));
}

/// x * sigmoid(-t). Infinite x is held finite, so that a closed gate gives zero and not NaN.
template <class V>
HWY_INLINE V gated(V x, V t) {
  return at_least(x, splat<V>(std::numeric_limits<hn::TFromV<V>>::lowest())) / (splat<V>(1) + exp(t));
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

}  // namespace stridecheck::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
