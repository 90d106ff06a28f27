// The attention kernels.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stridecheck/impl/cpu/simd/attention.cpp"
#include <hwy/foreach_target.h>

#include "stridecheck/impl/cpu/attention/attention_kernels.hpp"
#include "stridecheck/impl/cpu/simd/dispatch.hpp"
#include "stridecheck/impl/cpu/simd/math-inl.hpp"
#include "stridecheck/impl/cpu/simd/runs-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridecheck::cpu::HWY_NAMESPACE {
namespace {

/// Six rows of this many vectors, with the vectors of queries and one broadcast, fill the registers.
constexpr int query_vectors = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON ? 4 : 2;

/// exp of what is not positive. It is 0 where it would be subnormal, which is nothing beside the top's 1.
template <class V>
HWY_INLINE V weight_of(V x) {
  BitsOf<V> exponent;
  const V power =
      split_exp<exponent_bias<V>>(at_least(x, splat<V>(-exponent_bias<V> * std::numbers::ln2)), exponent);
  return power * power_of_two<V>(exponent);
}

/// cap * tanh(x / cap)
template <class V>
HWY_INLINE V capped(V x, V cap) {
  const V power = weight_of(hn::Abs(x) * splat<V>(-2) / cap);
  return hn::CopySignToAbs(cap * (splat<V>(1) - power) / (splat<V>(1) + power), x);
}

template <class T>
struct Softmaxes {
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  static constexpr Index lanes = hn::MaxLanes(D());

  static HWY_INLINE V read(const T* from) { return hn::LoadU(D(), from); }
  static HWY_INLINE void write(V v, T* to) { hn::StoreU(v, D(), to); }

  static HWY_INLINE V banded(V score, V key, V start, V end) {
    return hn::IfThenElse(hn::And(start <= key, key <= end), score, splat<V>(-HUGE_VAL));
  }

  static HWY_INLINE V shifted(const AttentionStep<T>& step, Index place) {
    V score = read(step.scores + place);
    if (step.softcap != 0) score = capped(score, splat<V>(step.softcap));
    return step.bias != nullptr ? score + read(step.bias + place) : score;
  }
};

/// Each query has a lane, so the softmax needs no work across lanes, and k and v need no transposing.
template <class T>
struct Tile : Softmaxes<T> {
  using Base = Softmaxes<T>;
  using Base::lanes;
  using Base::read;
  using Base::write;
  using typename Base::V;
  static constexpr Index width = query_vectors * lanes;

  /// c = a * b, or with factors c * factors + a * b. The rows of b and c are `width` apart.
  struct Product {
    const T* a;
    Index a_row;
    Index a_step;
    const T* b;
    Index depth;
    T* c;
    const T* factors;
  };

  template <int Height, int Width>
  static void multiply_rows(const Product& product, Index first) {
    std::array<V, std::size_t{Height} * Width> sums;
#pragma GCC unroll 24
    for (V& sum : sums) sum = splat<V>(0);
    const Index a_row = product.a_row;
    const Index a_step = product.a_step;
    const T* a = product.a + first * a_row;
    for (const T *b = product.b, *end = b + product.depth * width; b != end; b += width, a += a_step) {
      std::array<V, Width> right;
#pragma GCC unroll 4
      for (int j = 0; j < Width; ++j) right[j] = read(b + j * lanes);
#pragma GCC unroll 6
      for (int row = 0; row < Height; ++row) {
        const V left = hn::Set(typename Base::D(), a[row * a_row]);
#pragma GCC unroll 4
        for (int j = 0; j < Width; ++j)
          sums[row * Width + j] = hn::MulAdd(left, right[j], sums[row * Width + j]);
      }
    }
    T* const c = product.c + first * width;
    const T* const factors = product.factors;
#pragma GCC unroll 24
    for (int i = 0; i < Height * Width; ++i) {
      T* const target = c + i / Width * width + i % Width * lanes;
      write(
          factors != nullptr ? hn::MulAdd(read(target), read(factors + i % Width * lanes), sums[i]) : sums[i],
          target);
    }
  }

  template <int Width>
  static void multiply(const Product& product, Index rows) {
    Index row = 0;
    for (; row + 6 <= rows && rows - row != 8; row += 6) multiply_rows<6, Width>(product, row);
    for (; row + 4 <= rows; row += 4) multiply_rows<4, Width>(product, row);
    for (; row < rows; ++row) multiply_rows<1, Width>(product, row);
  }

  static void mask(const AttentionStep<T>& step, Index first, Index vectors) {
    for (Index query = first; query < first + vectors * lanes; query += lanes) {
      for (Index key = 0; key < step.keys; ++key) {
        V score = Base::shifted(step, key * width + query);
        if (step.starts != nullptr)
          score = Base::banded(score, splat<V>(static_cast<double>(key)), read(step.starts + query),
                               read(step.ends + query));
        write(score, step.scores + key * width + query);
      }
    }
  }

  /// Turns the scores into weights, and gives the factors for what was summed before.
  template <int Width>
  static void weigh(const AttentionStep<T>& step, Index first, T* factors) {
    T* const scores = step.scores + first;
    T* const end = scores + step.keys * width;
    std::array<V, Width> tops;
    std::array<V, Width> totals;
#pragma GCC unroll 4
    for (int j = 0; j < Width; ++j) {
      tops[j] = read(step.tops + first + j * lanes);
      totals[j] = splat<V>(0);
    }
    for (const T* row = scores; row != end; row += width) {
#pragma GCC unroll 4
      for (int j = 0; j < Width; ++j) tops[j] = hn::Max(read(row + j * lanes), tops[j]);
    }
    for (T* row = scores; row != end; row += width) {
      std::array<V, Width> weights;
#pragma GCC unroll 4
      for (int j = 0; j < Width; ++j) weights[j] = weight_of(read(row + j * lanes) - tops[j]);
#pragma GCC unroll 4
      for (int j = 0; j < Width; ++j) {
        write(weights[j], row + j * lanes);
        totals[j] = totals[j] + weights[j];
      }
    }
#pragma GCC unroll 4
    for (int j = 0; j < Width; ++j) {
      const Index query = first + j * lanes;
      const V factor = weight_of(read(step.tops + query) - tops[j]);
      write(factor, factors + j * lanes);
      write(tops[j], step.tops + query);
      write(hn::MulAdd(read(step.totals + query), factor, totals[j]), step.totals + query);
    }
  }

  template <int Width>
  static void attend_from(const AttentionStep<T>& step, Index first) {
    constexpr auto size = static_cast<Index>(sizeof(T));
    const auto* k = reinterpret_cast<const T*>(step.k.origin);
    const auto* v = reinterpret_cast<const T*>(step.v.origin);
    T* const scores = step.scores + first;
    multiply<Width>({k, step.k.pitch / size, 1, step.q + first, step.head_size, scores, nullptr}, step.keys);
    if (step.bias != nullptr || step.starts != nullptr || step.softcap != 0) mask(step, first, Width);
    std::array<T, Width * lanes> factors;
    weigh<Width>(step, first, factors.data());
    multiply<Width>({v, 1, step.v.pitch / size, scores, step.keys, step.sums + first, factors.data()},
                    step.value_size);
  }

  static void attend(const AttentionStep<T>& step) {
    if (step.queries > width - lanes) return attend_from<query_vectors>(step, 0);
    for (Index first = 0; first < step.queries; first += lanes) attend_from<1>(step, first);
  }
};

/// Decoding is bound by reading k and v, so they are read where they lie, once for all the queries.
template <DType Type, int Queries>
struct Few : Softmaxes<typename Floats<Type>::T> {
  using Stored = Floats<Type>;
  using T = typename Stored::T;
  using Base = Softmaxes<T>;
  using Base::lanes;
  using Base::read;
  using Base::write;
  using typename Base::V;
  using PerQuery = std::array<V, Queries>;

  /// The sums of neighbouring lanes of a, and then of b.
  static HWY_INLINE PerQuery joined(const PerQuery& a, const PerQuery& b) {
    PerQuery both = a;
#if HWY_TARGET != HWY_SCALAR
    const typename Base::D d;
#pragma GCC unroll 4
    for (int i = 0; i < Queries; ++i) both[i] = hn::ConcatEven(d, b[i], a[i]) + hn::ConcatOdd(d, b[i], a[i]);
#else
    static_cast<void>(b);
#endif
    return both;
  }

  /// Each key's score is spread over lanes / Keys lanes.
  template <Index Keys>
  static HWY_INLINE PerQuery dots(const AttentionStep<T>& step, Index first) {
    if constexpr (Keys > query_vectors) {
      const PerQuery low = dots<Keys / 2>(step, first);
      return joined(low, dots<Keys / 2>(step, first + Keys / 2));
    } else {
      std::array<PerQuery, Keys> sums;
      std::array<const std::byte*, Keys> k;
#pragma GCC unroll 4
      for (Index j = 0; j < Keys; ++j) {
        sums[j] = copies<Queries>(splat<V>(0));
        k[j] = step.k.origin + std::min(first + j, step.keys - 1) * step.k.pitch;
      }
      const Index ahead = block_keys * step.k.pitch;
      const Index size = step.head_size;
      for (Index channel = 0; channel < size; channel += lanes) {
#pragma GCC unroll 4
        for (Index j = 0; j < Keys; ++j) {
          const Index offset = channel * Stored::element_bytes;
          if (offset % cache_line_bytes == 0) prefetch(k[j] + ahead + offset);
          const V values = Stored::read(k[j] + offset);
#pragma GCC unroll 4
          for (int i = 0; i < Queries; ++i)
            sums[j][i] = hn::MulAdd(read(step.q + i * size + channel), values, sums[j][i]);
        }
      }
      if constexpr (Keys == 4) return joined(joined(sums[0], sums[1]), joined(sums[2], sums[3]));
      if constexpr (Keys == 2) return joined(sums[0], sums[1]);
      return sums[0];
    }
  }

  /// Turns one query's scores into weights, and returns the factor for what it summed before.
  static T weigh(const AttentionStep<T>& step, Index query) {
    const typename Base::D d;
    T* const scores = step.scores + query * block_keys;
    const V start = splat<V>(step.starts != nullptr ? step.starts[query] : 0);
    const V end = splat<V>(
        std::min<T>(step.starts != nullptr ? step.ends[query] : block_keys, static_cast<T>(step.keys - 1)));
    const V before = splat<V>(step.tops[query]);
    V top = before;
    for (Index key = 0; key < step.keys; key += lanes) {
      const V score = Base::banded(Base::shifted(step, query * block_keys + key),
                                   hn::Iota(d, static_cast<T>(key)), start, end);
      write(score, scores + key);
      top = hn::Max(score, top);
    }
    top = hn::MaxOfLanes(d, top);
    V total = splat<V>(0);
    for (Index key = 0; key < step.keys; key += lanes) {
      const V weight = weight_of(read(scores + key) - top);
      write(weight, scores + key);
      total = total + weight;
    }
    const T factor = hn::GetLane(weight_of(before - top));
    step.tops[query] = hn::GetLane(top);
    step.totals[query] = step.totals[query] * factor + sum_of_lanes(total);
    return factor;
  }

  template <int Width>
  static void mix(const AttentionStep<T>& step, Index channel, const std::array<T, Queries>& factors) {
    std::array<PerQuery, Width> sums;
#pragma GCC unroll 4
    for (PerQuery& sum : sums) sum = copies<Queries>(splat<V>(0));
    const Index offset = channel * Stored::element_bytes;
    const std::byte* v = step.v.origin + offset;
    const Index ahead = block_keys * step.v.pitch;
    for (Index key = 0; key < step.keys; ++key, v += step.v.pitch) {
#pragma GCC unroll 4
      for (int j = 0; j < Width; ++j) {
        if (j * Stored::vector_bytes % cache_line_bytes == 0) prefetch(v + ahead + j * Stored::vector_bytes);
        const V values = Stored::read(v + j * Stored::vector_bytes);
#pragma GCC unroll 4
        for (int i = 0; i < Queries; ++i)
          sums[j][i] =
              hn::MulAdd(hn::Set(typename Base::D(), step.scores[i * block_keys + key]), values, sums[j][i]);
      }
    }
#pragma GCC unroll 16
    for (int n = 0; n < Width * Queries; ++n) {
      T* const target = step.sums + n / Width * step.value_size + channel + n % Width * lanes;
      write(hn::MulAdd(read(target), hn::Set(typename Base::D(), factors[n / Width]),
                       sums[n % Width][n / Width]),
            target);
    }
  }

  static void attend(const AttentionStep<T>& step) {
    for (Index key = 0; key < step.keys; key += lanes) {
      const PerQuery scores = dots<lanes>(step, key);
#pragma GCC unroll 4
      for (int i = 0; i < Queries; ++i) write(scores[i], step.scores + i * block_keys + key);
    }
    std::array<T, Queries> factors;
    for (int i = 0; i < Queries; ++i) factors[i] = weigh(step, i);
    Index channel = 0;
    for (; channel + query_vectors * lanes <= step.value_size; channel += query_vectors * lanes)
      mix<query_vectors>(step, channel, factors);
    for (; channel < step.value_size; channel += lanes) mix<1>(step, channel, factors);
  }
};

/// Three queries are done as four, and the arrays have room for that.
template <DType Type>
void attend_few(const AttentionStep<typename Floats<Type>::T>& step) {
  if (step.queries == 1) return Few<Type, 1>::attend(step);
  (step.queries == 2 ? Few<Type, 2>::attend : Few<Type, few_queries>::attend)(step);
}

template <DType Type, class T = typename Floats<Type>::T>
void widen(T* to, Index to_pitch, Rows from, Index rows, Index length, T factor) {
  using Stored = Floats<Type>;
  const auto times = splat<typename Stored::V>(factor);
  for (Index row = 0; row < rows; ++row, to += to_pitch, from.origin += from.pitch) {
    Index i = 0;
    for (; i + Stored::lanes <= length; i += Stored::lanes) {
      prefetch(from.origin + 8 * from.pitch + i * Stored::element_bytes);
      Softmaxes<T>::write(Inside{i}.read(Stored(), from.origin) * times, to + i);
    }
    if (i < length) Softmaxes<T>::write(Edge{i, length - i}.read(Stored(), from.origin) * times, to + i);
  }
}

template <DType Type, class T = typename Floats<Type>::T>
void narrow(std::byte* to, const T* from, Index length, T factor) {
  using Wide = Floats<compute_type(Type)>;
  map_part<Floats<Type>>(to, 0, length, false, to, [=](auto at) HWY_ATTR {
    return at.read(Wide(), reinterpret_cast<const std::byte*>(from)) * splat<typename Wide::V>(factor);
  });
}

template <DType Type, class T = typename Floats<Type>::T>
constexpr AttentionKernels<T> attention_kernels_for{Tile<T>::lanes,   Tile<T>::width, Tile<T>::attend,
                                                    attend_few<Type>, widen<Type>,    narrow<Type>};

const AttentionKernels<float>& find_single_kernels(DType dtype) {
  if (dtype == DType::f32) return attention_kernels_for<DType::f32>;
  return dtype == DType::f16 ? attention_kernels_for<DType::f16> : attention_kernels_for<DType::bf16>;
}

const AttentionKernels<double>& find_double_kernels() { return attention_kernels_for<DType::f64>; }

}  // namespace
}  // namespace stridecheck::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stridecheck::cpu {

template <>
const AttentionKernels<float>& attention_kernels(InstructionSet set, DType dtype) {
  return STRIDECHECK_FOR(set, find_single_kernels)(dtype);
}

template <>
const AttentionKernels<double>& attention_kernels(InstructionSet set, DType /*dtype*/) {
  return STRIDECHECK_FOR(set, find_double_kernels)();
}

}  // namespace stridecheck::cpu
#endif
