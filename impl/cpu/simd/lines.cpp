// The line kernels.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stridecheck/impl/cpu/simd/lines.cpp"
#include <hwy/foreach_target.h>

#include "stridecheck/impl/cpu/lines/line_kernels.hpp"
#include "stridecheck/impl/cpu/simd/dispatch.hpp"
#include "stridecheck/impl/cpu/simd/integers-inl.hpp"
#include "stridecheck/impl/cpu/simd/math-inl.hpp"
#include "stridecheck/impl/cpu/simd/runs-inl.hpp"
#include "stridecheck/impl/plan/fp8.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridecheck::cpu::HWY_NAMESPACE {
namespace {

/// Calls step(at, write) for each vector of a run. They do not overlap, so it may work in place.
template <class Vectors, class Step>
HWY_INLINE void for_each_vector(Index length, bool stream, Step step) {
  Index i = 0;
  for (; i + Vectors::lanes <= length; i += Vectors::lanes) {
    step(Inside{i}, [=](typename Vectors::V v, std::byte* run)
                        HWY_ATTR { Vectors::write(v, run + i * Vectors::element_bytes, stream); });
  }
  if (i == length) return;
  step(Edge{i, length - i}, [=](typename Vectors::V v, std::byte* run) HWY_ATTR {
    write_some<Vectors>(v, run + i * Vectors::element_bytes, length - i);
  });
}

/// The start of a line that will be wanted soon.
HWY_INLINE const std::byte* coming(const LineRun& run, int operand, Index line, Index line_bytes) {
  return line_bytes > 8192 ? run.at(operand, line) + 4096
                           : run.at(operand, line) + divide_up(2048, line_bytes) * run.pitch[operand];
}

template <DType Type, DType AngleType>
void rotate_halves(const LineRun& run, Index pairs) {
  using Data = Floats<Type>;
  using Angles = Floats<AngleType>;
  const Index half = pairs * Data::element_bytes;
  const Index ahead = coming(run, 1, 0, run.length * Data::element_bytes) - run.origin[1];
  for (Index line = 0; line < run.lines; ++line) {
    for_each_vector<Data>(pairs, run.stream,
                          [=, out = run.at(0, line), x = run.at(1, line), cos = run.at(2, line),
                           sin = run.at(3, line)](auto at, auto write) HWY_ATTR {
                            prefetch(x + ahead + 2 * at.first * Data::element_bytes);
                            if constexpr (Data::vector_bytes > 32)
                              prefetch(x + ahead + 2 * at.first * Data::element_bytes + cache_line_bytes);
                            const auto a = at.read(Data(), x);
                            const auto b = at.read(Data(), x + half);
                            const auto c = at.read(Angles(), cos);
                            const auto s = at.read(Angles(), sin);
                            write(hn::NegMulAdd(b, s, a * c), out);
                            write(hn::MulAdd(a, s, b * c), out + half);
                          });
  }
}

/// Each pair's angle is spread over both its lanes.
template <DType Type, DType AngleType>
void rotate_neighbours(const LineRun& run, Index pairs) {
  using Data = Floats<Type>;
  using Angles = Floats<AngleType>;
  using V = typename Data::V;
  constexpr Index lanes = Data::lanes;
  const typename Data::D d;
  const hn::RebindToSigned<typename Data::D> di;
  const auto spread = [&](Index first) HWY_ATTR {
    return hn::IndicesFromVec(d, hn::ShiftRight<1>(hn::Iota(di, static_cast<int>(first))));
  };
  const std::array places{spread(0), spread(lanes)};
  const Index ahead = coming(run, 1, 0, run.length * Data::element_bytes) - run.origin[1];
  for (Index line = 0; line < run.lines; ++line) {
    for_each_vector<Angles>(
        pairs, false, [&, out = run.at(0, line), x = run.at(1, line)](auto at, auto) HWY_ATTR {
          const V c = at.read(Angles(), run.at(2, line));
          const V s = at.read(Angles(), run.at(3, line));
          std::array<V, 2> channels;
          const auto count = [&](Index k) {
            return std::clamp<Index>(2 * (pairs - at.first) - k * lanes, 0, lanes);
          };
          constexpr bool is_whole = std::is_same_v<decltype(at), Inside>;
          for (Index k = 0; k < 2; ++k) {
            prefetch(x + ahead + (2 * at.first + k * lanes) * Data::element_bytes);
            channels[k] = Edge{2 * at.first + k * lanes, is_whole ? lanes : count(k)}.read(Data(), x);
          }
          for (Index k = 0; k < 2; ++k) {
            V partner = k == 0 ? hn::Neg(channels[1]) : channels[0];
            if constexpr (lanes > 1)
              partner = hn::OddEven(hn::Reverse2(d, channels[k]), hn::Neg(hn::Reverse2(d, channels[k])));
            const V turned = hn::MulAdd(partner, hn::TableLookupLanes(s, places[k]),
                                        channels[k] * hn::TableLookupLanes(c, places[k]));
            std::byte* const to = out + (2 * at.first + k * lanes) * Data::element_bytes;
            is_whole ? Data::write(turned, to, run.stream) : write_some<Data>(turned, to, count(k));
          }
        });
  }
}

template <DType Type>
void rotate(const LineRun& run, const Rotation& rotation) {
  constexpr DType wide = compute_type(Type);
  if (rotation.kind == Pairs::half) {
    (rotation.has_wide_angles ? rotate_halves<Type, wide> : rotate_halves<Type, Type>)(run, rotation.pairs);
  } else {
    (rotation.has_wide_angles ? rotate_neighbours<Type, wide>
                              : rotate_neighbours<Type, Type>)(run, rotation.pairs);
  }
  const Index turned = 2 * rotation.pairs * bytes_of(Type);
  for (Index line = 0; line < run.lines && 2 * rotation.pairs < run.length && run.origin[0] != run.origin[1];
       ++line) {
    copy_inline(run.at(0, line) + turned, run.at(1, line) + turned, run.length * bytes_of(Type) - turned);
  }
}

template <DType Type>
void add_rms_norm(const LineRun& run, const std::byte* weights, double eps, std::byte* spare) {
  using Data = Floats<Type>;
  using Any = AnyOrder<Type>;
  using V = typename Data::V;
  const Index length = run.length;
  for (Index line = 0; line < run.lines; ++line) {
    const std::byte* const x = run.at(2, line);
    const std::byte* const residual = run.at(3, line);
    // The total is read twice more, so it goes past the cache only as a copy.
    std::byte* const total = run.stream ? spare : run.at(1, line);
    map_run(Any(), total, length, false, x,
            [=](auto at) HWY_ATTR { return at.read(Any(), x) + at.read(Any(), residual); });
    const V squares = fold_run(
        Any(), length, total, splat<V>(0),
        [=](V sum, auto at) HWY_ATTR {
          const V value = at.read(Any(), total);
          return hn::MulAdd(value, value, sum);
        },
        [](V a, V b) HWY_ATTR { return a + b; });
    const V factor = splat<V>(1 / std::sqrt(sum_of_lanes(squares) / static_cast<double>(length) + eps));
    const Index ahead = divide_up(1024, length * Data::element_bytes);
    for_each_vector<Data>(
        length, run.stream,
        [=, stream = run.stream, out = run.at(0, line), copy = run.at(1, line),
         next_x = x + ahead * run.pitch[2],
         next_residual = residual + ahead * run.pitch[3]](auto at, auto write) HWY_ATTR {
          const Index offset = at.first * Data::element_bytes;
          prefetch(next_x + offset);
          prefetch(next_residual + offset);
          write(at.read(Data(), total) * factor * at.read(Floats<compute_type(Type)>(), weights), out);
          const hn::ScalableTag<std::uint8_t> bytes;
          constexpr auto step = static_cast<Index>(hn::MaxLanes(bytes));
          for (Index i = 0; stream && offset % step == 0 && i < Data::vector_bytes; i += step)
            store(load(bytes, total + offset + i), bytes, copy + offset + i, true);
        });
  }
}

/// In the low byte of each lane. Adding a large number rounds to nearest even, as its last place is a step.
template <DType To>
HWY_INLINE hn::Vec<half::DU> codes(hn::Vec<half::DF> value) {
  using V = hn::Vec<half::DF>;
  const half::DF df;
  const half::DU du;
  if constexpr (To == DType::i8) {
    return hn::BitCast(du, hn::Min(hn::Max(value, splat<V>(-127)), splat<V>(127)) + splat<V>(0x1.8p23));
  } else {
    constexpr int fraction = row_of(To).fraction_bits;
    constexpr int dropped = 23 - fraction;
    constexpr std::uint32_t least = 129 - (1U << (6 - fraction));
    const V size = hn::Min(hn::Abs(value), splat<V>(largest_quantized(To)));
    const auto binade =
        hn::Max(hn::And(hn::BitCast(du, size), half::word(0x7F800000)), half::word(least << 23));
    const V large = hn::BitCast(df, binade + half::word((dropped << 23) + (-(least << fraction) & 0xFF)));
    const auto code = hn::BitCast(du, size + large) + hn::ShiftRight<dropped>(binade);
    return hn::OrAnd(code, hn::ShiftRight<24>(hn::BitCast(du, value)), half::word(0x80));
  }
}

template <DType Type, DType To>
void quantize_to(const LineRun& run) {
  using Data = Floats<Type>;
  using V = typename Data::V;
  const hn::Rebind<std::uint8_t, half::DF> bytes;
  const half::DI di;
  const Index length = run.length;
  const Index ahead = length * Data::element_bytes > 65536
                          ? 4096
                          : divide_up(4096, length * Data::element_bytes) * run.pitch[0];
  // As integers, the bits of magnitudes are in order, with NaN last.
  const auto larger = [=](V a, V b) HWY_ATTR {
    return hn::BitCast(half::DF(), hn::Max(hn::BitCast(di, a), hn::BitCast(di, b)));
  };
  // A few scales at a time, so that their divisions overlap.
  std::array<float, 8> scales;
  const Index batch = std::clamp<Index>(2048 / length, 1, scales.size());
  for (Index first = 0; first < run.lines; first += batch) {
    const Index lines = std::min(batch, run.lines - first);
    for (Index i = 0; i < lines; ++i) {
      const std::byte* const x = run.at(0, first + i);
      const V sizes = fold_run(
          AnyOrder<Type>(), length, x, splat<V>(0),
          [=](V top, auto at) HWY_ATTR { return larger(top, hn::Abs(at.read(AnyOrder<Type>(), x))); },
          larger);
      scales[i] = std::bit_cast<float>(hn::GetLane(hn::MaxOfLanes(di, hn::BitCast(di, sizes)))) /
                  largest_quantized(To);
      std::memcpy(run.at(2, first + i), &scales[i], sizeof(float));
    }
    for (Index i = 0; i < lines; ++i) {
      // Where the scale has underflowed, zero stays zero and all else saturates.
      const V divisor = splat<V>(scales[i] != 0 ? scales[i] : 0x1p-149);
      const bool is_lost = scales[i] == 0;
      for_each_vector<Data>(length, false,
                            [=, stream = run.stream, x = run.at(0, first + i), out = run.at(1, first + i)](
                                auto at, auto) HWY_ATTR {
                              prefetch(x + ahead + at.first * Data::element_bytes);
                              V quotient = at.read(Data(), x) / divisor;
                              if (is_lost) [[unlikely]]
                                quotient = quotient * splat<V>(0x1p20);
                              const auto packed = hn::TruncateTo(bytes, codes<To>(quotient));
                              if constexpr (std::is_same_v<decltype(at), Inside>) {
                                store(packed, bytes, out + at.first, stream);
                              } else {
                                std::array<std::byte, Data::lanes> padded;
                                store(packed, bytes, padded.data());
                                copy_short(out + at.first, padded.data(), at.count);
                              }
                            });
    }
  }
}

template <DType Type>
void quantize(const LineRun& run, DType to) {
  if (to == DType::i8) return quantize_to<Type, DType::i8>(run);
  (to == DType::e4m3 ? quantize_to<Type, DType::e4m3> : quantize_to<Type, DType::e5m2>)(run);
}

template <DType Type>
Index find_above(const std::byte* x, Index place, Index length, double floor, Candidate* found, Index& count,
                 Index enough) {
  using Data = Floats<Type>;
  using V = typename Data::V;
  constexpr Index lanes = Data::lanes;
  const typename Data::D d;
  const V limit = splat<V>(floor);
  Index size = count;
  while (place < length && size < enough) {
    for (; place + 4 * lanes <= length; place += 4 * lanes) {
      prefetch_turn<Data>(x + 2048, place);
      const auto is_low = [&](Index k) HWY_ATTR {
        return position<AnyOrder<Type>>(place, k).read(AnyOrder<Type>(), x) <= limit;
      };
      if (!hn::AllTrue(d, hn::And(hn::And(is_low(0), is_low(1)), hn::And(is_low(2), is_low(3))))) break;
    }
    for (int turn = 0; turn < 4 && place < length && size < enough; ++turn) {
      const Edge at{place, std::min(lanes, length - place)};
      const V values = at.read(Data(), x);
      std::array<typename Data::T, lanes> stored;
      hn::StoreU(values, d, stored.data());
      std::uint64_t high = 0;
      hn::StoreMaskBits(d, hn::AndNot(values <= limit, hn::FirstN(d, static_cast<std::size_t>(at.count))),
                        reinterpret_cast<std::uint8_t*>(&high));
      for (; high != 0; high &= high - 1)
        found[size++] = {stored[std::countr_zero(high)], place + std::countr_zero(high)};
      place += at.count;
    }
  }
  count = size;
  return place;
}

/// `Width` vectors from `at` on. The sources are added in blocks, so that error grows slowly.
template <DType Type, int Width, class At>
HWY_INLINE auto add_sources(const LineSum& sum, At at) {
  using Data = VectorsOf<Type>;
  using Vectors = std::array<typename Data::V, Width>;
  const auto read = [at](const std::byte* line) HWY_ATTR {
    Vectors values;
#pragma GCC unroll 4
    for (int k = 0; k < Width; ++k) values[k] = at.read(Data(), line + k * Data::vector_bytes);
    return values;
  };
  const auto add = [](Vectors& to, const Vectors& more) HWY_ATTR {
#pragma GCC unroll 4
    for (int k = 0; k < Width; ++k) to[k] = to[k] + more[k];
  };
  Vectors total = read(sum.out);
  const std::size_t block = sum.sources.size() > 16'384 ? 1024 : 64;
  for (std::size_t i = 0; i < sum.sources.size();) {
    Vectors part = read(sum.x + sum.sources[i]);
    for (const std::size_t last = std::min(i++ + block, sum.sources.size()); i < last; ++i)
      add(part, read(sum.x + sum.sources[i]));
    add(total, part);
  }
  return total;
}

template <DType Type>
void add_lines(const LineSum& sum) {
  using Data = VectorsOf<Type>;
  Index i = 0;
  for (; i + 4 * Data::lanes <= sum.length; i += 4 * Data::lanes) {
    for (Index line = 0; line < 4 * Data::vector_bytes; line += cache_line_bytes) {
      prefetch(sum.next_out + i * Data::element_bytes + line);
      prefetch(sum.next_x + i * Data::element_bytes + line);
    }
    write_turn<Data>(add_sources<Type, 4>(sum, Inside{i}), sum.out + i * Data::element_bytes, false);
  }
  for (; i < sum.length; i += Data::lanes) {
    const Edge at{i, std::min(Data::lanes, sum.length - i)};
    write_some<Data>(add_sources<Type, 1>(sum, at)[0], sum.out + i * Data::element_bytes, at.count);
  }
}

template <DType Type>
constexpr LineKernels line_kernels_for() {
  LineKernels kernels{};
  if constexpr (dtypes::floats.has(Type))
    kernels = {rotate<Type>, add_rms_norm<Type>, nullptr, find_above<Type>, nullptr};
  if constexpr (dtypes::narrow_floats.has(Type)) kernels.quantize = quantize<Type>;
  if constexpr (dtypes::numbers.has(Type)) kernels.add_lines = add_lines<wrapping_twin(Type)>;
  return kernels;
}

const LineKernels& find_line_kernels(DType dtype) {
  static constexpr auto table = for_each_dtype([]<DType Type> { return line_kernels_for<Type>(); });
  return table[static_cast<std::size_t>(dtype)];
}

}  // namespace
}  // namespace stridecheck::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stridecheck::cpu {

const LineKernels& line_kernels(InstructionSet set, DType dtype) {
  return STRIDECHECK_FOR(set, find_line_kernels)(dtype);
}

}  // namespace stridecheck::cpu
#endif
