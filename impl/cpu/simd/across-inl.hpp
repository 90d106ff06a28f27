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
    const Index ahead = Together > 2 ? 0 : tile.ahead_bytes;
    // Several rows at once are several streams from memory, and spare the totals a round trip.
    for (; term + Together <= tile.rows; term += Together) {
      std::array<const std::byte*, Together> rows;
      for (Index k = 0; k < Together; ++k) rows[k] = tile.x.row(term + k);
      map_part<Wide>(total, 0, tile.columns, false, rows.back() + ahead, [=](auto at) HWY_ATTR {
        V sum = at.read(Wide(), total);
#pragma GCC unroll 8
        for (const std::byte* x : rows) sum = step(sum, at.read(Stored(), x), at);
        return sum;
      });
      tile.ahead.did(Together * tile.columns * Stored::element_bytes);
    }
    for (; term < tile.rows; ++term) {
      const std::byte* x = tile.x.row(term);
      map_part<Wide>(total, 0, tile.columns, false, x + tile.ahead_bytes, [=](auto at) HWY_ATTR {
        return step(at.read(Wide(), total), at.read(Stored(), x), at);
      });
      tile.ahead.did(tile.columns * Stored::element_bytes);
    }
  }

  /// `tops` comes in as a floor, which is finite so that -inf gives exp(-inf) and not NaN.
  static void find_maxima(const RowTile& tile, PerLane& tops) {
    fold(tile, tops, [](V top, V x, auto) HWY_ATTR { return at_least(top, x); });
  }

  static void add_up(const RowTile& tile, Statistic statistic, PerLane& first, PerLane& second) {
    std::byte* centres = first.bytes();
    if (statistic != Statistic::squares) {
      fold<8>(tile, first, [](V total, V x, auto) HWY_ATTR { return total + x; });
    }
    if (statistic == Statistic::sum) return;
    if (statistic == Statistic::moments) {
      map_part<Wide>(centres, 0, tile.columns, false, centres,
                     [=, terms = splat<V>(static_cast<double>(tile.rows))](auto at)
                         HWY_ATTR { return at.read(Wide(), centres) / terms; });
    }
    fold(tile, second, [=](V total, V x, auto at) HWY_ATTR {
      const V distance = x - at.read(Wide(), centres);
      return hn::MulAdd(distance, distance, total);
    });
  }

  static void summarise(const RowTile& tile, Statistic statistic, Summaries result) {
    const Index lanes = tile.columns;
    PerLane first(lanes, T{0});
    PerLane second(statistic == Statistic::sum ? 0 : lanes, T{0});
    if (statistic == Statistic::exponentials) {
#pragma omp simd
      for (Index i = 0; i < lanes; ++i) {
        first.values[i] = std::max(static_cast<T>(result.first[i]), std::numeric_limits<T>::lowest());
      }
      find_maxima(tile, first);
      fold<2>(tile, second, [centres = first.bytes()](V total, V x, auto at) HWY_ATTR {
        return total + raised_exp(x - at.read(Wide(), centres));
      });
    } else {
      add_up(tile, statistic, first, second);
    }
    first.widen(lanes, result.first);
    if (statistic != Statistic::sum) second.widen(lanes, result.second);
  }

  static HWY_INLINE V parameter(const RowTile& tile, const std::byte* values, Index term, T absent) {
    if (values == nullptr) return splat<V>(absent);
    if (is_half(Type) && tile.wide_parameters) {
      T value = 0;
      std::memcpy(&value, values + term * Wide::element_bytes, sizeof value);
      return splat<V>(value);
    }
    return splat<V>(hn::GetLane(Edge{0, 1}.read(Stored(), values + term * Stored::element_bytes)));
  }

  static void scale(const RowTile& tile, Scales scales) {
    PerLane centres(tile.columns, scales.centre);
    PerLane factors(tile.columns, scales.factor);
    PerLane offsets(tile.columns, scales.offset);
    write_scaled(tile, centres, factors, offsets);
  }

  static void normalise(const RowTile& tile, Statistic statistic, Epsilon eps) {
    PerLane centres(tile.columns, T{0});
    PerLane factors(tile.columns, T{0});
    PerLane offsets(tile.columns, T{0});
    add_up(tile, statistic, centres, factors);
    map_part<Wide>(
        factors.bytes(), 0, tile.columns, false, factors.bytes(),
        [squares = factors.bytes(), share = splat<V>(1 / static_cast<double>(tile.rows)),
         on_variance = splat<V>(eps.on_variance), on_std = splat<V>(eps.on_std)](auto at) HWY_ATTR {
          return splat<V>(1) / (hn::Sqrt(hn::MulAdd(at.read(Wide(), squares), share, on_variance)) + on_std);
        });
    write_scaled(tile, centres, factors, offsets);
  }

  static void softmax(const RowTile& tile, std::byte* scratch) {
    const Index lanes = tile.columns;
    const Grid powers{scratch, {padded_pitch(lanes * Wide::element_bytes)}, {Wide::element_bytes}};
    PerLane tops(lanes, std::numeric_limits<T>::lowest());
    PerLane factors(lanes, T{0});
    std::byte* totals = factors.bytes();
    find_maxima(tile, tops);
    for (Index term = 0; term < tile.rows; ++term) {
      std::byte* row = powers.row(term);
      map_part<Wide>(row, 0, lanes, false, row, [x = tile.x.row(term), top = tops.bytes()](auto at) HWY_ATTR {
        return raised_exp(at.read(Stored(), x) - at.read(Wide(), top));
      });
      map_part<Wide>(totals, 0, lanes, false, row,
                     [=](auto at) HWY_ATTR { return at.read(Wide(), totals) + at.read(Wide(), row); });
      tile.ahead.did(lanes * Stored::element_bytes);
    }
    map_part<Wide>(totals, 0, lanes, false, totals,
                   [=](auto at) HWY_ATTR { return splat<V>(1) / at.read(Wide(), totals); });
    for (Index term = 0; term < tile.rows; ++term) {
      map_run(Stored(), tile.out.row(term), lanes, tile.stream, totals,
              [=, row = powers.row(term)](auto at)
                  HWY_ATTR { return at.read(Wide(), row) * at.read(Wide(), totals); });
      tile.ahead.did(lanes * Stored::element_bytes);
    }
  }

  static void write_scaled(const RowTile& tile, PerLane& centres, PerLane& factors, PerLane& offsets) {
    for (Index term = 0; term < tile.rows; ++term) {
      const std::byte* x = tile.x.row(term);
      const V weight = parameter(tile, tile.weight, term, 1);
      const V bias = parameter(tile, tile.bias, term, 0);
      map_run(Stored(), tile.out.row(term), tile.columns, tile.stream, x + tile.ahead_bytes,
              [=, centre = centres.bytes(), factor = factors.bytes(), offset = offsets.bytes()](auto at)
                  HWY_ATTR {
                    const V distance = at.read(Stored(), x) - at.read(Wide(), centre);
                    return hn::MulAdd(hn::MulAdd(distance, at.read(Wide(), factor), at.read(Wide(), offset)),
                                      weight, bias);
                  });
      tile.ahead.did(tile.columns * Stored::element_bytes);
    }
  }

  static void exponentiate(const RowTile& tile, Scales scales) {
    PerLane centres(tile.columns, scales.centre);
    PerLane factors(tile.columns, scales.factor);
    for (Index term = 0; term < tile.rows; ++term) {
      const std::byte* x = tile.x.row(term);
      map_run(Stored(), tile.out.row(term), tile.columns, tile.stream, x + tile.ahead_bytes,
              [x, centre = centres.bytes(), factor = factors.bytes()](auto at) HWY_ATTR {
                return raised_exp(at.read(Stored(), x) - at.read(Wide(), centre)) * at.read(Wide(), factor);
              });
      tile.ahead.did(tile.columns * Stored::element_bytes);
    }
  }
};

}  // namespace stridecheck::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
