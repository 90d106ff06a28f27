// Vectors of each float dtype, loaded into its compute type and rounded once when stored.
#if defined(STRIDECHECK_FLOATS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef STRIDECHECK_FLOATS_INL
#undef STRIDECHECK_FLOATS_INL
#else
#define STRIDECHECK_FLOATS_INL
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <cstring>

#include "stridecheck/core/dtype.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridecheck::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Into L2: rows that lie a power of two apart would push each other out of L1.
HWY_INLINE void prefetch(const std::byte* address) { __builtin_prefetch(address, 0, 2); }

/// Into L1, for one stream that is read soon.
HWY_INLINE void prefetch_near(const std::byte* address) { __builtin_prefetch(address, 0, 3); }

template <class D>
HWY_INLINE hn::Vec<D> load(D d, const std::byte* from) {
  return hn::LoadU(d, reinterpret_cast<const hn::TFromD<D>*>(from));
}

/// To be streamed, `to` must be aligned to the vector.
template <class D>
HWY_INLINE void store(hn::Vec<D> v, D d, std::byte* to, bool stream = false) {
  auto* address = reinterpret_cast<hn::TFromD<D>*>(to);
  // Highway streams a partial vector as a whole one.
  if constexpr (hn::MaxLanes(D()) * sizeof(*address) >= 16) {
    if (stream) {
      hn::Stream(v, d, address);
      return;
    }
  }
  hn::StoreU(v, d, address);
}

template <Index Piece>
HWY_INLINE void copy_both_ends(std::byte* to, const std::byte* from, Index bytes) {
  std::memcpy(to, from, Piece);
  std::memcpy(to + bytes - Piece, from + bytes - Piece, Piece);
}

/// For runs too short to be worth a call.
HWY_INLINE void copy_inline(std::byte* to, const std::byte* from, Index bytes) {
  if (bytes >= 32) {
    const hn::CappedTag<std::uint64_t, 4> d;
    constexpr Index step = hn::MaxLanes(d) * sizeof(std::uint64_t);
    for (Index at = 0; at < bytes - step; at += step) store(load(d, from + at), d, to + at);
    store(load(d, from + bytes - step), d, to + bytes - step);
  } else if (bytes >= 16) {
    copy_both_ends<16>(to, from, bytes);
  } else if (bytes >= 8) {
    copy_both_ends<8>(to, from, bytes);
  } else if (bytes >= 4) {
    copy_both_ends<4>(to, from, bytes);
  } else if (bytes >= 2) {
    copy_both_ends<2>(to, from, bytes);
  } else if (bytes == 1) {
    *to = *from;
  }
}

/// Highway's own narrowing truncates for bf16, and for f16 where there is no instruction.
namespace half {

using DF = hn::ScalableTag<float>;
using DU = hn::RebindToUnsigned<DF>;
using DI = hn::RebindToSigned<DF>;
using DH = hn::Rebind<std::uint16_t, DF>;

HWY_INLINE hn::Vec<DU> word(std::uint32_t value) { return hn::Set(DU(), value); }
HWY_INLINE hn::Vec<DH> pack(hn::Vec<DU> words) { return hn::DemoteTo(DH(), hn::BitCast(DI(), words)); }
HWY_INLINE hn::Vec<DU> where(hn::Mask<DF> mask, hn::Vec<DU> yes, hn::Vec<DU> no) {
  return hn::IfThenElse(hn::RebindMask(DU(), mask), yes, no);
}

/// Rounds the bits above the low ones to nearest even.
template <int Dropped>
HWY_INLINE hn::Vec<DU> rounded(hn::Vec<DU> bits) {
  const auto odd = hn::And(hn::ShiftRight<Dropped>(bits), word(1));
  return bits + odd + word((1U << (Dropped - 1)) - 1);
}

template <int Dropped>
HWY_INLINE hn::Vec<DU> round_off(hn::Vec<DU> bits) {
  return hn::ShiftRight<Dropped>(rounded<Dropped>(bits));
}

HWY_INLINE hn::Vec<DF> from_bf16(hn::Vec<DH> v) {
  return hn::BitCast(DF(), hn::ShiftLeft<16>(hn::PromoteTo(DU(), v)));
}

HWY_INLINE hn::Vec<DH> to_bf16(hn::Vec<DF> v) {
  return pack(where(hn::IsNaN(v), word(0x7FC0), round_off<16>(hn::BitCast(DU(), v))));
}

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
using DF16 = hn::Rebind<hwy::float16_t, DF>;
HWY_INLINE hn::Vec<DF> from_f16(hn::Vec<DH> v) { return hn::PromoteTo(DF(), hn::BitCast(DF16(), v)); }
HWY_INLINE hn::Vec<DH> to_f16(hn::Vec<DF> v) { return hn::BitCast(DH(), hn::DemoteTo(DF16(), v)); }
#else
HWY_INLINE hn::Vec<DF> from_f16(hn::Vec<DH> v) {
  const auto bits = hn::PromoteTo(DU(), v);
  // The exponents' biases differ by 112, and the product normalises a subnormal too.
  const auto size =
      hn::BitCast(DF(), hn::ShiftLeft<13>(hn::And(bits, word(0x7FFF)))) * hn::Set(DF(), 0x1p112F);
  const auto special = where(size > hn::Set(DF(), 65504.0F), word(0x7F800000), word(0));
  const auto sign = hn::ShiftLeft<16>(hn::And(bits, word(0x8000)));
  return hn::BitCast(DF(), hn::Or(hn::BitCast(DU(), size), hn::Or(special, sign)));
}

HWY_INLINE hn::Vec<DH> to_f16(hn::Vec<DF> v) {
  const auto sign = hn::And(hn::ShiftRight<16>(hn::BitCast(DU(), v)), word(0x8000));
  const auto size = hn::BitCast(DF(), hn::And(hn::BitCast(DU(), v), word(0x7FFFFFFF)));
  // Floats near one half are spaced as f16's subnormals are, so this sum does their rounding.
  const auto subnormal = hn::BitCast(DU(), size + hn::Set(DF(), 0.5F)) - word(0x3F000000);
  const auto normal = round_off<13>(hn::BitCast(DU(), size) - word(112U << 23));
  const auto finite = where(size < hn::Set(DF(), 0x1p-14F), subnormal, normal);
  const auto bits =
      where(size < hn::Set(DF(), 65536.0F), finite, where(hn::IsNaN(v), word(0x7E00), word(0x7C00)));
  return pack(hn::Or(bits, sign));
}
#endif

}  // namespace half

template <DType Type>
struct Floats {
  using T = std::conditional_t<Type == DType::f64, double, float>;
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  static constexpr Index lanes = hn::MaxLanes(D());
  static constexpr Index element_bytes = bytes_of(Type);
  static constexpr Index vector_bytes = lanes * element_bytes;
  static constexpr bool alternates = false;

  static HWY_INLINE V read(const std::byte* from) {
    if constexpr (Type == DType::f16) {
      return half::from_f16(load(half::DH(), from));
    } else if constexpr (Type == DType::bf16) {
      return half::from_bf16(load(half::DH(), from));
    } else {
      return load(D(), from);
    }
  }

  static HWY_INLINE void write(V v, std::byte* to, bool stream = false) {
    if constexpr (Type == DType::f16) {
      store(half::to_f16(v), half::DH(), to, stream);
    } else if constexpr (Type == DType::bf16) {
      store(half::to_bf16(v), half::DH(), to, stream);
    } else {
      store(v, D(), to, stream);
    }
  }
};

/// A bf16 is the high half of a float, so a pair splits into two floats, and joins again, with no shuffle.
struct AlternatingBf16 : Floats<DType::bf16> {
  static constexpr bool alternates = true;

  static HWY_INLINE V read_alternate(const std::byte* from, bool odd) {
    const auto pairs = load(half::DU(), from);
    return hn::BitCast(D(), odd ? hn::And(pairs, half::word(0xFFFF0000)) : hn::ShiftLeft<16>(pairs));
  }

  /// A NaN must have zeros in its low half, as one that arithmetic on bf16 gives has.
  static HWY_INLINE void write_alternate(V even, V odd, std::byte* to, bool stream) {
#if HWY_TARGET == HWY_AVX3
    // Both are rounded at once, in 16-bit lanes: up if the low half is past the middle, or at it below an odd
    // half.
    const hn::ScalableTag<std::uint16_t> d;
    // NOLINTBEGIN(portability-simd-intrinsics): Highway has no shuffle that merges.
    const auto merge = [](V kept, std::uint64_t mask, V moved) HWY_ATTR {
      const __m512i swap = _mm512_set4_epi32(0x0D0C0F0E, 0x09080B0A, 0x05040706, 0x01000302);
      return hn::Vec<decltype(d)>{_mm512_mask_shuffle_epi8(_mm512_castps_si512(kept.raw), mask,
                                                           _mm512_castps_si512(moved.raw), swap)};
    };
    // NOLINTEND(portability-simd-intrinsics)
    const auto high = merge(odd, 0x3333333333333333, even);
    const auto low = merge(even, 0xCCCCCCCCCCCCCCCC, odd);
    const auto one = hn::Set(d, 1);
    store(hn::IfThenElse(hn::OrAnd(low, high, one) > hn::Set(d, 0x8000), high + one, high), d, to, stream);
#else
    const auto high = hn::And(half::rounded<16>(hn::BitCast(half::DU(), odd)), half::word(0xFFFF0000));
    store(hn::Or(half::round_off<16>(hn::BitCast(half::DU(), even)), high), half::DU(), to, stream);
#endif
  }
};

/// For work whose operands all have this dtype, and to which the order of elements is no matter.
template <DType Type>
using AnyOrder = std::conditional_t<Type == DType::bf16, AlternatingBf16, Floats<Type>>;

/// std::array::fill is a loop that GCC leaves rolled, and the array is then stored on every change.
template <std::size_t Count, class V>
HWY_INLINE std::array<V, Count> copies(V v) {
  std::array<V, Count> all;
#pragma GCC unroll 8
  for (V& each : all) each = v;
  return all;
}

/// `value` in every lane of a vector like V.
template <class V>
HWY_INLINE V splat(double value) {
  return hn::Set(hn::DFromV<V>(), static_cast<hn::TFromV<V>>(value));
}

}  // namespace stridecheck::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
