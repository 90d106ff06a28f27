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
  using Stored = AnyOrder<Type>;
  using InOrder = Floats<Type>;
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

  using Four = std::array<const std::byte*, 4>;

  /// The sums of four runs of one length, read side by side: one stream alone cannot keep memory busy. With
  /// `Distances`, then also the squared distances of four earlier runs from their centres, so that memory
  /// does not idle during that second pass.
  template <bool Distances>
  static std::array<T, 8> four_sums(const Four& runs, Index length, const Four& earlier = {},
                                    const std::array<T, 4>& centres = {}) {
    constexpr Index turn = 2 * Stored::lanes;
    constexpr std::size_t count = Distances ? 8 : 4;
    auto totals = copies<count>(splat<V>(0));
    Index i = 0;
    while (i + turn <= length) {
      auto partial = copies<count>(splat<V>(0));
      for (const Index last = std::min(i + (Distances ? 64 : 128) * turn, length); i + turn <= last;
           i += turn) {
        const auto read = [i](const std::byte* run, Index k)
                              HWY_ATTR { return position<Stored>(i, k).read(Stored(), run); };
#pragma GCC unroll 4
        for (std::size_t k = 0; k < runs.size(); ++k) {
          partial[k] = partial[k] + (read(runs[k], 0) + read(runs[k], 1));
          if constexpr (Distances) {
            const V first = read(earlier[k], 0) - splat<V>(centres[k]);
            const V second = read(earlier[k], 1) - splat<V>(centres[k]);
            partial[4 + k] = hn::MulAdd(second, second, hn::MulAdd(first, first, partial[4 + k]));
          }
        }
      }
#pragma GCC unroll 8
      for (std::size_t k = 0; k < count; ++k) totals[k] = totals[k] + partial[k];
    }
    std::array<T, 8> sums{};
#pragma GCC unroll 8
    for (std::size_t k = 0; k < count; ++k) sums[k] = sum_of_lanes(totals[k]);
    const Index done = i * Stored::element_bytes;
    for (std::size_t k = 0; k < runs.size() && i < length; ++k) {
      sums[k] += plain_sum(Stored(), runs[k] + done, length - i);
      if constexpr (Distances) sums[4 + k] += squared_distances(earlier[k] + done, length - i, centres[k], 0);
    }
    return sums;
  }

  static double sum_of_row(const std::byte* x, Index length) {
    const Index quarter =
        length * Stored::element_bytes >= 16384 ? round_down(length / 4, 2 * Stored::lanes) : 0;
    const Index step = quarter * Stored::element_bytes;
    double total = plain_sum(Stored(), x + 4 * step, length - 4 * quarter);
    if (quarter == 0) return total;
    for (const T part : four_sums<false>({x, x + step, x + 2 * step, x + 3 * step}, quarter)) total += part;
    return total;
  }

  /// Takes lanes from four parts of the tile, so that each stream runs on from one row into the next.
  /// Returns how many it did.
  static Index summarise_in_fours(const RowTile& tile, bool moments, Summaries result) {
    const Index length = tile.columns;
    const Index apart = length >= 256 ? tile.rows / 4 : 0;
    Four earlier{};
    std::array<T, 4> means{};
    for (Index lane = 0; lane < apart; ++lane) {
      const auto row = [&](Index part) { return tile.x.row(lane + part * apart); };
      const Four runs{row(0), row(1), row(2), row(3)};
      const bool both = moments && lane > 0;
      const std::array<T, 8> sums =
          both ? four_sums<true>(runs, length, earlier, means) : four_sums<false>(runs, length);
      for (Index part = 0; part < 4; ++part) {
        means[part] = sums[part] / static_cast<T>(length);
        result.first[lane + part * apart] = moments ? means[part] : sums[part];
        if (both) result.second[lane - 1 + part * apart] = sums[4 + part];
      }
      earlier = runs;
      tile.ahead.did((moments ? 8 : 4) * length * Stored::element_bytes);
    }
    for (Index part = 0; part < 4 && moments && apart > 0; ++part) {
      result.second[(part + 1) * apart - 1] =
          squared_distances(earlier[part], length, means[part], tile.ahead_bytes);
    }
    return 4 * apart;
  }

  static void summarise(const RowTile& tile, Statistic statistic, Summaries result) {
    const Index length = tile.columns;
    const bool sums = statistic == Statistic::sum || statistic == Statistic::moments;
    for (Index lane = sums ? summarise_in_fours(tile, statistic == Statistic::moments, result) : 0;
         lane < tile.rows; ++lane) {
      const std::byte* x = tile.x.row(lane);
      if (statistic == Statistic::sum) {
        result.first[lane] = sum_of_row(x, length);
      } else if (statistic == Statistic::exponentials) {
        const T top = maximum(x, length);
        result.first[lane] = top;
        result.second[lane] = sum(Stored(), length, x + tile.ahead_bytes, [=](V total, auto at) HWY_ATTR {
          return total + raised_exp(at.read(Stored(), x) - splat<V>(top));
        });
      } else {
        const T mean = sums ? static_cast<T>(sum_of_row(x, length)) / static_cast<T>(length) : 0;
        result.first[lane] = mean;
        result.second[lane] = squared_distances(x, length, mean, tile.ahead_bytes);
      }
      tile.ahead.did(passes_over(statistic) * length * Stored::element_bytes);
    }
  }

  static void scale(const RowTile& tile, Scales scales) {
    if constexpr (is_half(Type)) {
      if (tile.wide_parameters) return scale_by<InOrder, Wide>(tile, scales);
    }
    scale_by<Stored, Stored>(tile, scales);
  }

  template <class Data, class Parameters>
  static void scale_by(const RowTile& tile, Scales scales) {
    for (Index lane = 0; lane < tile.rows; ++lane) {
      const std::byte* x = tile.x.row(lane);
      const V centre = splat<V>(scales.centre[lane]);
      const V factor = splat<V>(scales.factor[lane]);
      const V offset = splat<V>(scales.offset[lane]);
      map_run(Data(), tile.out.row(lane), tile.columns, tile.stream, x + tile.ahead_bytes,
              [=, weight = tile.weight + tile.weight_rows[lane],
               bias = tile.bias + tile.bias_rows[lane]](auto at) HWY_ATTR {
                V y = hn::MulAdd(at.read(Data(), x) - centre, factor, offset);
                if (weight != nullptr) y = y * at.read(Parameters(), weight);
                return bias != nullptr ? y + at.read(Parameters(), bias) : y;
              });
      tile.ahead.did(tile.columns * Stored::element_bytes);
    }
  }

  static void exponentiate(const RowTile& tile, Scales scales) {
    for (Index lane = 0; lane < tile.rows; ++lane) {
      const std::byte* x = tile.x.row(lane);
      map_run(Stored(), tile.out.row(lane), tile.columns, tile.stream, x + tile.ahead_bytes,
              [x, top = splat<V>(scales.centre[lane]), factor = splat<V>(scales.factor[lane])](auto at)
                  HWY_ATTR { return raised_exp(at.read(Stored(), x) - top) * factor; });
      tile.ahead.did(tile.columns * Stored::element_bytes);
    }
  }

  /// Returns their sum. `beside(done)` is called after each turn, for work whose waits hide behind these.
  static HWY_INLINE T write_powers(std::byte* powers, const std::byte* x, Index length, Index ahead,
                                   auto beside) {
    constexpr Index turn = interleaved * Wide::lanes;
    const V top = splat<V>(maximum(x, length));
    const auto power = [&](auto at) HWY_ATTR { return raised_exp(at.read(InOrder(), x) - top); };
    V total = splat<V>(0);
    Index i = 0;
    while (i + turn <= length) {
      V partial = splat<V>(0);
      for (const Index last = std::min(i + 128 * turn, length); i + turn <= last; i += turn) {
        prefetch_turn<InOrder>(x + ahead, i);
        std::array<V, interleaved> results;
#pragma GCC unroll 4
        for (Index k = 0; k < interleaved; ++k) results[k] = power(Inside{i + k * Wide::lanes});
        write_turn<Wide>(results, powers + i * Wide::element_bytes, false);
        if constexpr (interleaved == 4) results = {results[0] + results[2], results[1] + results[3]};
        partial = partial + (results[0] + results[1]);
        beside(i);
      }
      total = total + partial;
    }
    if (i == length) return sum_of_lanes(total);
    const Index start = std::max<Index>(std::min(i, length - Wide::lanes), 0);
    map_part<Wide>(powers, start, length, false, x, power);
    return sum_of_lanes(total) + plain_sum(Wide(), powers + i * Wide::element_bytes, length - i);
  }

  /// Each row is written out while the next one's powers are computed.
  static void softmax(const RowTile& tile, std::byte* scratch) {
    constexpr Index turn = interleaved * Wide::lanes;
    const Index length = tile.columns;
    const bool stream = tile.stream;
    std::byte* powers = scratch;
    std::byte* earlier = scratch + round_up(length * Wide::element_bytes, cache_line_bytes);
    V factor = splat<V>(0);
    for (Index lane = 0; lane <= tile.rows; ++lane) {
      std::byte* const out = tile.out.row(std::max<Index>(lane - 1, 0));
      const auto scaled = [earlier, factor](auto at) HWY_ATTR { return at.read(Wide(), earlier) * factor; };
      const Index first = stream ? whole_lines<InOrder>(out, length).first : 0;
      const Index turns = lane > 0 && lane < tile.rows ? (length - first) / turn * turn : 0;
      // Streamed, they have to end with a cache line.
      const Index written = turns & -std::max(turn, cache_line_bytes / InOrder::element_bytes);
      if (lane < tile.rows) {
        const T total =
            write_powers(powers, tile.x.row(lane), length, tile.ahead_bytes, [=](Index i) HWY_ATTR {
              if (i >= written) return;
              std::array<V, interleaved> results;
#pragma GCC unroll 4
              for (Index k = 0; k < interleaved; ++k) {
                results[k] = scaled(Inside{first + i + k * Wide::lanes});
              }
              write_turn<InOrder>(results, out + (first + i) * InOrder::element_bytes, stream);
            });
        factor = splat<V>(1 / total);
        tile.ahead.did(length * Stored::element_bytes);
      }
      if (lane > 0 && first > 0) map_part<InOrder>(out, 0, first, false, earlier, scaled);
      if (const Index done = first + written; lane > 0 && done < length) {
        map_run(InOrder(), out + done * InOrder::element_bytes, length - done, stream, earlier,
                [=](auto at) HWY_ATTR {
                  at.first += done;
                  return scaled(at);
                });
      }
      std::swap(powers, earlier);
    }
  }
};

}  // namespace stridecheck::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
