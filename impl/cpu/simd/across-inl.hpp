// The row kernels for tiles in which each grid row is one term of every lane. Running totals are
// arrays in L1, so that x is read in long runs.
#if defined(STRIDECHECK_ACROSS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef STRIDECHECK_ACROSS_INL
#undef STRIDECHECK_ACROSS_INL
#else
#define STRIDECHECK_ACROSS_INL
#endif

#include "stridecheck/impl/cpu/rows/row_kernels.hpp"
#include "stridecheck/impl/cpu/simd/math-inl.hpp"
#include "stridecheck/impl/cpu/simd/runs-inl.hpp"
#include "stridecheck/impl/plan/row_tiling.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridecheck::cpu::HWY_NAMESPACE {

template <DType Type>
struct Across {
  using Stored = Floats<Type>;
  using Wide = Floats<compute_type(Type)>;
  using T = typename Stored::T;
  using V = typename Stored::V;

  /// One value for each lane, in the compute type.
  struct PerLane {
    PerLane(Index lanes, T value) { std::fill_n(values.begin(), lanes, value); }
    PerLane(Index lanes, const double* wide) {
#pragma omp simd
      for (Index i = 0; i < lanes; ++i) values[i] = static_cast<T>(wide[i]);
    }

    void widen(Index lanes, double* wide) const {
#pragma omp simd
      for (Index i = 0; i < lanes; ++i) wide[i] = values[i];
    }
    std::byte* bytes() { return reinterpret_cast<std::byte*>(values.data()); }

    alignas(cache_line_bytes) std::array<T, plan::max_block_lanes> values;
  };

  /// total = step(total, x, position), down the tile.
  template <Index Together = 4, class Step>
  static HWY_INLINE void fold(const RowTile& tile, PerLane& totals, Step step) {
    std::byte* total = totals.bytes();
    Index term = 0;
    // Several rows at once are several streams from memory, and spare the totals a round trip.
    for (; Together > 1 && term + Together <= tile.rows; term += Together) {
      std::array<const std::byte*, Together> rows;
      for (Index k = 0; k < Together; ++k) rows[k] = tile.x.row(term + k);
      map_run(Wide(), total, tile.columns, false, rows.back() + tile.ahead_bytes, [=](auto at) HWY_ATTR {
        V sum = at.read(Wide(), total);
#pragma GCC unroll 4
        for (const std::byte* x : rows) sum = step(sum, at.read(Stored(), x), at);
        return sum;
      });
    }
    for (; term < tile.rows; ++term) {
      const std::byte* x = tile.x.row(term);
      map_run(Wide(), total, tile.columns, false, x + tile.ahead_bytes,
              [=](auto at) HWY_ATTR { return step(at.read(Wide(), total), at.read(Stored(), x), at); });
    }
  }

  static void summarise(const RowTile& tile, Statistic statistic, Summaries result) {
    const Index lanes = tile.columns;
    PerLane first(lanes, T{0});
    PerLane second(lanes, T{0});
    const std::byte* centres = first.bytes();
    if (statistic == Statistic::exponentials) {
      // Finite even if all are -inf, so that they give exp(-inf) and not NaN.
      for (Index i = 0; i < lanes; ++i) {
        first.values[i] = static_cast<T>(std::max<double>(result.first[i], std::numeric_limits<T>::lowest()));
      }
      fold(tile, first, [](V top, V x, auto) HWY_ATTR { return at_least(top, x); });
      fold<1>(tile, second,
              [=](V total, V x, auto at) HWY_ATTR { return total + exp(x - at.read(Wide(), centres)); });
    } else if (statistic != Statistic::squares) {
      fold(tile, first, [](V total, V x, auto) HWY_ATTR { return total + x; });
    }
    if (statistic == Statistic::moments || statistic == Statistic::squares) {
#pragma omp simd
      for (Index i = 0; i < lanes; ++i) first.values[i] /= static_cast<T>(tile.rows);
      fold(tile, second, [=](V total, V x, auto at) HWY_ATTR {
        const V distance = x - at.read(Wide(), centres);
        return hn::MulAdd(distance, distance, total);
      });
    }
    first.widen(lanes, result.first);
    second.widen(lanes, result.second);
  }

  static HWY_INLINE V parameter(const std::byte* values, Index term, T absent) {
    if (values == nullptr) return splat<V>(absent);
    return splat<V>(hn::GetLane(Edge{0, 1}.read(Stored(), values + term * Stored::element_bytes)));
  }

  static void scale(const RowTile& tile, Scales scales) {
    PerLane centres(tile.columns, scales.centre);
    PerLane factors(tile.columns, scales.factor);
    PerLane offsets(tile.columns, scales.offset);
    for (Index term = 0; term < tile.rows; ++term) {
      const std::byte* x = tile.x.row(term);
      const V weight = parameter(tile.weight, term, 1);
      const V bias = parameter(tile.bias, term, 0);
      map_run(Stored(), tile.out.row(term), tile.columns, tile.stream, x + tile.ahead_bytes,
              [=, centre = centres.bytes(), factor = factors.bytes(), offset = offsets.bytes()](auto at)
                  HWY_ATTR {
                    const V distance = at.read(Stored(), x) - at.read(Wide(), centre);
                    return hn::MulAdd(hn::MulAdd(distance, at.read(Wide(), factor), at.read(Wide(), offset)),
                                      weight, bias);
                  });
    }
  }

  static void exponentiate(const RowTile& tile, Scales scales) {
    PerLane centres(tile.columns, scales.centre);
    PerLane factors(tile.columns, scales.factor);
    for (Index term = 0; term < tile.rows; ++term) {
      const std::byte* x = tile.x.row(term);
      map_run(Stored(), tile.out.row(term), tile.columns, tile.stream, x + tile.ahead_bytes,
              [x, centre = centres.bytes(), factor = factors.bytes()](auto at) HWY_ATTR {
                return exp(at.read(Stored(), x) - at.read(Wide(), centre)) * at.read(Wide(), factor);
              });
    }
  }
};

}  // namespace stridecheck::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
