// Loops over a contiguous run of any length, which read and write nothing outside it.
#if defined(STRIDECHECK_RUNS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef STRIDECHECK_RUNS_INL
#undef STRIDECHECK_RUNS_INL
#else
#define STRIDECHECK_RUNS_INL
#endif

#include <cstring>

#include "stridecheck/impl/cpu/simd/floats-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridecheck::cpu::HWY_NAMESPACE {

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
    if (count < Vectors::lanes) {
      padded.fill({});
      std::memcpy(padded.data(), run, static_cast<std::size_t>(count * Vectors::element_bytes));
    }
    return Vectors::read(count < Vectors::lanes ? padded.data() : run + first * Vectors::element_bytes);
  }

  /// The lanes that no whole vector before it has covered.
  template <class D>
  HWY_INLINE auto fresh(D d, Index length) const {
    const auto covered = static_cast<std::size_t>(round_down(length, hn::MaxLanes(d)) - first);
    return hn::AndNot(hn::FirstN(d, covered), hn::FirstN(d, static_cast<std::size_t>(count)));
  }
};

/// Independent vectors a turn, to hide latency where there are registers for it.
inline constexpr Index interleaved = HWY_TARGET <= HWY_AVX2 ? 4 : 2;

template <class Vectors>
HWY_INLINE void prefetch_turn(const std::byte* coming, Index first) {
#pragma GCC unroll 4
  for (Index line = 0; line < interleaved * Vectors::vector_bytes; line += 64) {
    prefetch(coming + first * Vectors::element_bytes + line);
  }
}

/// out[i] = body(i), where the body may read `out`. Prefetches as much from `coming`.
template <class Vectors, class Body>
HWY_INLINE void map_run(Vectors /*kind*/, std::byte* out, Index length, bool stream, const std::byte* coming,
                        Body body) {
  constexpr Index lanes = Vectors::lanes;
  constexpr Index size = Vectors::element_bytes;
  // The ends are computed first and stored last, so that overlapping them does no harm in place.
  const Edge edge = Edge::ending<Vectors>(length);
  const Index head =
      stream ? (-reinterpret_cast<std::intptr_t>(out) & (Vectors::vector_bytes - 1)) / size : 0;
  const bool has_end = (length - head) % lanes != 0 || length < lanes;
  std::array<typename Vectors::V, 2> ends{};
  for (int end = has_end ? 0 : 1; end < (head > 0 && length >= lanes ? 2 : 1); ++end) {
    ends[end] = body(Edge{end == 0 ? edge.first : 0, edge.count});
  }
  if (length < lanes) {
    std::array<std::byte, Vectors::vector_bytes> padded;
    Vectors::write(ends[0], padded.data());
    std::memcpy(out, padded.data(), static_cast<std::size_t>(length * size));
    return;
  }
  Index i = head;
  for (; i + interleaved * lanes <= length; i += interleaved * lanes) {
    prefetch_turn<Vectors>(coming, i);
    std::array<typename Vectors::V, interleaved> results;
#pragma GCC unroll 4
    for (Index k = 0; k < interleaved; ++k) results[k] = body(Inside{i + k * lanes});
#pragma GCC unroll 4
    for (Index k = 0; k < interleaved; ++k) Vectors::write(results[k], out + (i + k * lanes) * size, stream);
  }
  for (; i + lanes <= length; i += lanes) Vectors::write(body(Inside{i}), out + i * size, stream);
  if (has_end) Vectors::write(ends[0], out + edge.first * size);
  if (head > 0) Vectors::write(ends[1], out);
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
    std::array<V, interleaved> partial;
    partial.fill(start);
    for (const Index last = std::min(i + 128 * turn, length); i + turn <= last; i += turn) {
      prefetch_turn<Vectors>(coming, i);
#pragma GCC unroll 4
      for (Index k = 0; k < interleaved; ++k) partial[k] = step(partial[k], Inside{i + k * lanes});
    }
#pragma GCC unroll 4
    for (const V& part : partial) total = join(total, part);
  }
  for (; i + lanes <= length; i += lanes) total = step(total, Inside{i});
  if (i == length) return total;
  const Edge edge = Edge::ending<Vectors>(length);
  return hn::IfThenElse(edge.fresh(hn::DFromV<V>(), length), step(total, edge), total);
}

template <class V>
HWY_INLINE auto sum_of_lanes(V v) {
  return hn::GetLane(hn::SumOfLanes(hn::DFromV<V>(), v));
}

}  // namespace stridecheck::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
