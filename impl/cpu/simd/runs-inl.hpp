// Loops over a contiguous run of any length, which read and write nothing outside it.
#if defined(STRIDECHECK_RUNS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef STRIDECHECK_RUNS_INL
#undef STRIDECHECK_RUNS_INL
#else
#define STRIDECHECK_RUNS_INL
#endif

#include "stridecheck/impl/cpu/simd/floats-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridecheck::cpu::HWY_NAMESPACE {

[[gnu::noipa, maybe_unused]] static void copy_short(std::byte* to, const std::byte* from, Index bytes) {
  copy_inline(to, from, bytes);
}

/// Less than a vector of `VectorBytes`, to a buffer of that size or from one.
template <Index VectorBytes>
struct ShortRun {
#if HWY_TARGET == HWY_AVX3
  using D = hn::CappedTag<std::uint8_t, VectorBytes>;

  static HWY_INLINE void pad(std::byte* buffer, const std::byte* run, Index bytes) {
    const auto mask = hn::FirstN(D(), static_cast<std::size_t>(bytes));
    store(hn::MaskedLoad(mask, D(), reinterpret_cast<const std::uint8_t*>(run)), D(), buffer);
  }
  static HWY_INLINE void write(std::byte* run, const std::byte* buffer, Index bytes) {
    const auto mask = hn::FirstN(D(), static_cast<std::size_t>(bytes));
    hn::BlendedStore(load(D(), buffer), mask, D(), reinterpret_cast<std::uint8_t*>(run));
  }
#else
  static HWY_INLINE void pad(std::byte* buffer, const std::byte* run, Index bytes) {
    std::memset(buffer, 0, VectorBytes);
    copy_short(buffer, run, bytes);
  }
  static HWY_INLINE void write(std::byte* run, const std::byte* buffer, Index bytes) {
    copy_short(run, buffer, bytes);
  }
#endif
};

/// One whole vector of a run. A loop's body gets this or an Edge, and reads its operands through it.
struct Inside {
  Index first;

  template <class Vectors>
  HWY_INLINE auto read(Vectors /*kind*/, const std::byte* run) const {
    return Vectors::read(run + first * Vectors::element_bytes);
  }
};

/// The vector at the end of a run, which overlaps the one before, or all of a run that is shorter.
struct Edge {
  Index first;
  Index count;

  template <class Vectors>
  static HWY_INLINE Edge ending(Index length) {
    return {std::max<Index>(length - Vectors::lanes, 0), std::min(length, Vectors::lanes)};
  }

  template <class Vectors>
  HWY_INLINE auto read(Vectors /*kind*/, const std::byte* run) const {
    std::array<std::byte, Vectors::vector_bytes> padded;
    run += first * Vectors::element_bytes;
    if (count < Vectors::lanes)
      ShortRun<Vectors::vector_bytes>::pad(padded.data(), run, count * Vectors::element_bytes);
    return Vectors::read(count < Vectors::lanes ? padded.data() : run);
  }

  /// The lanes that no whole vector before it has covered.
  template <class D>
  HWY_INLINE auto fresh(D d, Index length) const {
    const auto covered = static_cast<std::size_t>(round_down(length, hn::MaxLanes(d)) - first);
    return hn::AndNot(hn::FirstN(d, covered), hn::FirstN(d, static_cast<std::size_t>(count)));
  }
};

/// The first `count` lanes, which may be all.
template <class Vectors>
HWY_INLINE void write_some(typename Vectors::V v, std::byte* to, Index count) {
  std::array<std::byte, Vectors::vector_bytes> padded;
  Vectors::write(v, padded.data());
  ShortRun<Vectors::vector_bytes>::write(to, padded.data(), count * Vectors::element_bytes);
}

/// Independent vectors a turn, to hide latency where there are registers for it.
inline constexpr Index interleaved = HWY_TARGET <= HWY_AVX2 ? 4 : 2;

/// The even or the odd elements of two vectors of a run.
struct Alternate {
  Index first;
  bool odd;

  template <class Vectors>
  HWY_INLINE auto read(Vectors /*kind*/, const std::byte* run) const {
    static_assert(Vectors::alternates, "every operand must be read in the same order");
    return Vectors::read_alternate(run + first * Vectors::element_bytes, odd);
  }
};

/// Vector `k` of the turn that starts at `first`.
template <class Vectors>
HWY_INLINE auto position(Index first, Index k) {
  if constexpr (Vectors::alternates) {
    return Alternate{first + k / 2 * 2 * Vectors::lanes, k % 2 != 0};
  } else {
    return Inside{first + k * Vectors::lanes};
  }
}

template <class Vectors, std::size_t Count>
HWY_INLINE void write_turn(const std::array<typename Vectors::V, Count>& results, std::byte* out,
                           bool stream) {
#pragma GCC unroll 4
  for (std::size_t k = 0; k < Count; ++k) {
    if constexpr (Vectors::alternates) {
      if (k % 2 == 0) {
        Vectors::write_alternate(results[k], results[k + 1], out + k * Vectors::vector_bytes, stream);
      }
    } else {
      Vectors::write(results[k], out + k * Vectors::vector_bytes, stream);
    }
  }
}

template <class Vectors>
HWY_INLINE void prefetch_turn(const std::byte* coming, Index first) {
#pragma GCC unroll 4
  for (Index line = 0; line < interleaved * Vectors::vector_bytes; line += 64) {
    prefetch(coming + first * Vectors::element_bytes + line);
  }
}

/// out[i] = body(i) from `first` up to `last`, where the body may read `out`. Prefetches as much from
/// `coming`.
template <class Vectors, class Body>
HWY_INLINE void map_part(std::byte* out, Index first, Index last, bool stream, const std::byte* coming,
                         Body body) {
  constexpr Index lanes = Vectors::lanes;
  constexpr Index size = Vectors::element_bytes;
  // The end is computed first and stored last, so that overlapping it does no harm in place.
  const Index count = std::min(last - first, lanes);
  const bool has_end = (last - first) % lanes != 0;
  auto end = splat<typename Vectors::V>(0);
  if (has_end) end = body(Edge{last - count, count});
  if (count < lanes) {
    write_some<Vectors>(end, out + first * size, count);
    return;
  }
  Index i = first;
  for (; i + interleaved * lanes <= last; i += interleaved * lanes) {
    prefetch_turn<Vectors>(coming, i);
    std::array<typename Vectors::V, interleaved> results;
#pragma GCC unroll 4
    for (Index k = 0; k < interleaved; ++k) results[k] = body(position<Vectors>(i, k));
    write_turn<Vectors>(results, out + i * size, stream);
  }
  for (; i + lanes <= last; i += lanes) Vectors::write(body(Inside{i}), out + i * size, stream);
  if (has_end) Vectors::write(end, out + (last - lanes) * size);
}

/// The elements of a run that fill whole cache lines.
template <class Vectors>
HWY_INLINE std::pair<Index, Index> whole_lines(const std::byte* run, Index length) {
  constexpr Index size = Vectors::element_bytes;
  const Index first =
      std::min((-reinterpret_cast<std::intptr_t>(run) & (cache_line_bytes - 1)) / size, length);
  return {first, first + ((length - first) & -(cache_line_bytes / size))};
}

/// Only whole cache lines are streamed: a plain store to a line that is being streamed takes a microsecond.
template <class Vectors, class Body>
HWY_INLINE void map_run(Vectors /*kind*/, std::byte* out, Index length, bool stream, const std::byte* coming,
                        Body body) {
  const auto [first, last] = stream ? whole_lines<Vectors>(out, length) : std::pair<Index, Index>{0, length};
  if (last < length) prefetch(out + last * Vectors::element_bytes);
  const std::array<Index, 4> cuts{0, first, last, length};
  for (std::size_t part = first > 0 ? 0 : 1; part < (last < length ? 3 : 2); ++part) {
    map_part<Vectors>(out, cuts[part], cuts[part + 1], stream && part == 1, coming, body);
  }
}

/// Goes on with a fold from element `i`, which starts a vector, to the end of the run.
template <class Vectors, class V, class Step>
HWY_INLINE V fold_rest(Vectors /*kind*/, Index i, Index length, V total, Step step) {
  for (; i + Vectors::lanes <= length; i += Vectors::lanes) total = step(total, Inside{i});
  if (i == length) return total;
  const Edge edge = Edge::ending<Vectors>(length);
  return hn::IfThenElse(edge.fresh(hn::DFromV<V>(), length), step(total, edge), total);
}

/// Folds a run into one vector by step(accumulator, position). Partial results are joined in two
/// levels, so that no chain of additions is long.
template <class Vectors, class V, class Step, class Join>
HWY_INLINE V fold_run(Vectors /*kind*/, Index length, const std::byte* coming, V start, Step step,
                      Join join) {
  constexpr Index lanes = Vectors::lanes;
  constexpr Index turn = interleaved * lanes;
  V total = start;
  Index i = 0;
  while (i + turn <= length) {
    auto partial = copies<interleaved>(start);
    for (const Index last = std::min(i + 128 * turn, length); i + turn <= last; i += turn) {
      prefetch_turn<Vectors>(coming, i);
#pragma GCC unroll 4
      for (Index k = 0; k < interleaved; ++k) partial[k] = step(partial[k], position<Vectors>(i, k));
    }
#pragma GCC unroll 4
    for (const V& part : partial) total = join(total, part);
  }
  return fold_rest(Vectors(), i, length, total, step);
}

template <class V>
HWY_INLINE auto sum_of_lanes(V v) {
  return hn::GetLane(hn::SumOfLanes(hn::DFromV<V>(), v));
}

}  // namespace stridecheck::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
