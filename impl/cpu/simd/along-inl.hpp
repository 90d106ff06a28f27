// The row kernels for tiles in which each grid row is one lane.
#if defined(STRIDECHECK_ALONG_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef STRIDECHECK_ALONG_INL
#undef STRIDECHECK_ALONG_INL
#else
#define STRIDECHECK_ALONG_INL
#endif

#include "stridecheck/impl/cpu/rows/row_kernels.hpp"
#include "stridecheck/impl/cpu/simd/math-inl.hpp"
#include "stridecheck/impl/cpu/simd/runs-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridecheck::cpu::HWY_NAMESPACE {

template <DType Type>
struct Along {
  using Stored = Floats<Type>;
  using Wide = Floats<compute_type(Type)>;
  using T = typename Stored::T;
  using V = typename Stored::V;

  template <class Vectors, class Step>
  static HWY_INLINE T sum(Vectors kind, Index length, const std::byte* coming, Step step) {
    return sum_of_lanes(
        fold_run(kind, length, coming, splat<V>(0), step, [](V a, V b) HWY_ATTR { return a + b; }));
  }

  template <class Vectors>
  static T plain_sum(Vectors kind, const std::byte* x, Index length) {
    return sum(kind, length, x, [=](V total, auto at) HWY_ATTR { return total + at.read(kind, x); });
  }

  static T squared_distances(const std::byte* x, Index length, T centre, Index ahead) {
    return sum(Stored(), length, x + ahead, [=](V total, auto at) HWY_ATTR {
      const V distance = at.read(Stored(), x) - splat<V>(centre);
      return hn::MulAdd(distance, distance, total);
    });
  }

  /// Finite even if all are -inf, so that they give exp(-inf) and not NaN. A NaN shows in the sum.
  static T maximum(const std::byte* x, Index length) {
    const auto larger = [](V a, V b) HWY_ATTR { return hn::Max(a, b); };
    const V lowest = splat<V>(std::numeric_limits<T>::lowest());
    const V tops = fold_run(
        Stored(), length, x, lowest,
        [=](V top, auto at) HWY_ATTR { return larger(top, at.read(Stored(), x)); }, larger);
    return std::max(hn::GetLane(hn::MaxOfLanes(hn::DFromV<V>(), tops)), std::numeric_limits<T>::lowest());
  }

  /// Four runs of one length, read side by side: one stream alone cannot keep memory busy.
  static std::array<T, 4> four_sums(const std::array<const std::byte*, 4>& runs, Index length) {
    constexpr Index turn = 2 * Stored::lanes;
    std::array<V, 4> totals;
    totals.fill(splat<V>(0));
    Index i = 0;
    while (i + turn <= length) {
      std::array<V, 4> partial;
      partial.fill(splat<V>(0));
      for (const Index last = std::min(i + 128 * turn, length); i + turn <= last; i += turn) {
#pragma GCC unroll 4
        for (std::size_t k = 0; k < runs.size(); ++k) {
          partial[k] = partial[k] + (Inside{i}.read(Stored(), runs[k]) +
                                     Inside{i + Stored::lanes}.read(Stored(), runs[k]));
        }
      }
#pragma GCC unroll 4
      for (std::size_t k = 0; k < runs.size(); ++k) totals[k] = totals[k] + partial[k];
    }
    std::array<T, 4> sums;
#pragma GCC unroll 4
    for (std::size_t k = 0; k < runs.size(); ++k) {
      sums[k] = sum_of_lanes(totals[k]) +
                (i < length ? plain_sum(Stored(), runs[k] + i * Stored::element_bytes, length - i) : 0);
    }
    return sums;
  }

  static void sum_lanes(const RowTile& tile, double* sums) {
    const Index length = tile.columns;
    // Lanes from four parts of the tile, so that each stream runs on from one row into the next.
    const Index apart = length >= 128 ? tile.rows / 4 : 0;
    for (Index lane = 0; lane < apart; ++lane) {
      const auto row = [&](Index part) { return tile.x.row(lane + part * apart); };
      const std::array<T, 4> four = four_sums({row(0), row(1), row(2), row(3)}, length);
      for (Index part = 0; part < 4; ++part) sums[lane + part * apart] = four[part];
    }
    const Index quarter =
        length * Stored::element_bytes >= 16384 ? round_down(length / 4, 2 * Stored::lanes) : 0;
    const Index step = quarter * Stored::element_bytes;
    for (Index lane = 4 * apart; lane < tile.rows; ++lane) {
      const std::byte* x = tile.x.row(lane);
      sums[lane] = plain_sum(Stored(), x + 4 * step, length - 4 * quarter);
      if (quarter == 0) continue;
      for (const T part : four_sums({x, x + step, x + 2 * step, x + 3 * step}, quarter)) sums[lane] += part;
    }
  }

  static void summarise(const RowTile& tile, Statistic statistic, Summaries result) {
    const Index length = tile.columns;
    if (statistic == Statistic::sum || statistic == Statistic::moments) sum_lanes(tile, result.first);
    for (Index lane = 0; lane < tile.rows && statistic != Statistic::sum; ++lane) {
      const std::byte* x = tile.x.row(lane);
      if (statistic == Statistic::exponentials) {
        const T top = maximum(x, length);
        result.first[lane] = top;
        result.second[lane] = sum(Stored(), length, x + tile.ahead_bytes, [=](V total, auto at) HWY_ATTR {
          return total + exp(at.read(Stored(), x) - splat<V>(top));
        });
      } else {
        const T mean =
            statistic == Statistic::moments ? static_cast<T>(result.first[lane]) / static_cast<T>(length) : 0;
        result.first[lane] = mean;
        result.second[lane] = squared_distances(x, length, mean, tile.ahead_bytes);
      }
    }
  }

  static void scale(const RowTile& tile, Scales scales) {
    for (Index lane = 0; lane < tile.rows; ++lane) {
      const std::byte* x = tile.x.row(lane);
      const V centre = splat<V>(scales.centre[lane]);
      const V factor = splat<V>(scales.factor[lane]);
      const V offset = splat<V>(scales.offset[lane]);
      map_run(Stored(), tile.out.row(lane), tile.columns, tile.stream, x + tile.ahead_bytes,
              [=, weight = tile.weight + tile.weight_rows[lane],
               bias = tile.bias + tile.bias_rows[lane]](auto at) HWY_ATTR {
                V y = hn::MulAdd(at.read(Stored(), x) - centre, factor, offset);
                if (weight != nullptr) y = y * at.read(Stored(), weight);
                return bias != nullptr ? y + at.read(Stored(), bias) : y;
              });
    }
  }

  template <class Target>
  static void write_powers(Target kind, std::byte* out, const RowTile& tile, const std::byte* x, bool stream,
                           double centre, double factor) {
    map_run(kind, out, tile.columns, stream, x + tile.ahead_bytes,
            [x, top = splat<V>(centre), scale = splat<V>(factor)](auto at)
                HWY_ATTR { return exp(at.read(Stored(), x) - top) * scale; });
  }

  static void exponentiate(const RowTile& tile, Scales scales) {
    for (Index lane = 0; lane < tile.rows; ++lane) {
      write_powers(Stored(), tile.out.row(lane), tile, tile.x.row(lane), tile.stream, scales.centre[lane],
                   scales.factor[lane]);
    }
  }

  static void softmax(const RowTile& tile, std::byte* powers) {
    for (Index lane = 0; lane < tile.rows; ++lane) {
      const std::byte* x = tile.x.row(lane);
      write_powers(Wide(), powers, tile, x, false, maximum(x, tile.columns), 1);
      const V factor = splat<V>(1 / plain_sum(Wide(), powers, tile.columns));
      map_run(Stored(), tile.out.row(lane), tile.columns, tile.stream, powers,
              [=](auto at) HWY_ATTR { return at.read(Wide(), powers) * factor; });
    }
  }
};

}  // namespace stridecheck::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
