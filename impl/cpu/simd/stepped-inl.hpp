// Moves between a short piece of a run whose elements are a few apart, and a buffer.
#if defined(STRIDECHECK_STEPPED_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef STRIDECHECK_STEPPED_INL
#undef STRIDECHECK_STEPPED_INL
#else
#define STRIDECHECK_STEPPED_INL
#endif

#include "stridecheck/impl/cpu/kernels.hpp"
#include "stridecheck/impl/cpu/simd/floats-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridecheck::cpu::HWY_NAMESPACE {

inline constexpr Index stepped_lead_bytes = 1024;

template <class T>
void gather_piece(std::byte* to, const std::byte* from, Index step_bytes, Index count,
                  [[maybe_unused]] Index left) {
  constexpr Index size = sizeof(T);
  Index i = 0;
#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
  const hn::ScalableTag<T> d;
  constexpr Index lanes = hn::MaxLanes(d);
  // The gap after a run's last element need not be there.
  const Index with_gaps = std::min(count, left - 1);
  for (; step_bytes == 2 * size && i + lanes <= with_gaps; i += lanes) {
    for (Index line = 0; line < 2 * lanes * size; line += cache_line_bytes)
      prefetch(from + 2 * i * size + stepped_lead_bytes + line);
    store(hn::ConcatEven(d, load(d, from + (2 * i + lanes) * size), load(d, from + 2 * i * size)), d,
          to + i * size);
  }
#endif
#pragma GCC unroll 4
  for (; i < count; ++i) std::memcpy(to + i * size, from + i * step_bytes, size);
}

template <class T>
void scatter_piece(std::byte* to, const std::byte* from, Index step_bytes, Index count) {
  constexpr Index size = sizeof(T);
  Index i = 0;
#if HWY_TARGET == HWY_AVX3
  if constexpr (size < 8) {
    const hn::ScalableTag<T> d;
    const hn::Half<decltype(d)> half;
    constexpr Index lanes = hn::MaxLanes(half);
    const auto even = hn::MaskFromVec(hn::OddEven(hn::Zero(d), hn::Not(hn::Zero(d))));
    for (; step_bytes == 2 * size && i + lanes <= count; i += lanes) {
      prefetch(to + 2 * i * size + stepped_lead_bytes);
      const auto spread = hn::PromoteTo(hn::RepartitionToWide<decltype(d)>(), load(half, from + i * size));
      hn::BlendedStore(hn::BitCast(d, spread), even, d, reinterpret_cast<T*>(to + 2 * i * size));
    }
  }
#endif
#pragma GCC unroll 4
  for (; i < count; ++i) std::memcpy(to + i * step_bytes, from + i * size, size);
}

template <class T>
constexpr Stepper stepper{gather_piece<T>, scatter_piece<T>};

inline constexpr std::array steppers{stepper<std::uint8_t>, stepper<std::uint16_t>, stepper<std::uint32_t>,
                                     stepper<std::uint64_t>};

}  // namespace stridecheck::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
