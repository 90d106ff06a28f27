// A norm of whole rows. Long ones go through a pipeline: one loop adds up a row, finds the variance of the
// row before it, and writes the row before that. So memory is read and written all the time, and nothing
// waits for a square root.
#if defined(STRIDECHECK_NORM_ALONG_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef STRIDECHECK_NORM_ALONG_INL
#undef STRIDECHECK_NORM_ALONG_INL
#else
#define STRIDECHECK_NORM_ALONG_INL
#endif

#include "stridecheck/impl/cpu/rows/row_kernels.hpp"
#include "stridecheck/impl/cpu/simd/runs-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridecheck::cpu::HWY_NAMESPACE {

template <DType Type>
struct NormAlong {
  using T = typename Floats<Type>::T;
  using V = typename Floats<Type>::V;

  static constexpr Index lead_bytes = 4096;
  static constexpr Index long_row_bytes = 1536;

  static void normalise(const RowTile& tile, Statistic statistic, Epsilon eps) {
    if constexpr (is_half(Type)) {
      if (tile.wide_parameters) return run<Floats<Type>, Floats<compute_type(Type)>>(tile, statistic, eps);
    }
    run<AnyOrder<Type>, AnyOrder<Type>>(tile, statistic, eps);
  }

  template <class Data, class Parameters>
  static void run(const RowTile& tile, Statistic statistic, Epsilon eps) {
    const bool is_short = tile.columns * Data::element_bytes < long_row_bytes && eps.suits_f32();
    (is_short ? run_in_groups<Data, Parameters> : run_pipeline<Data, Parameters>)(tile, statistic, eps);
  }

  template <class Data, class Parameters>
  static HWY_INLINE auto result_for(const RowTile& tile, Index lane, V centre, V factor) {
    return [=, x = tile.x.row(lane), weight = tile.weight + tile.weight_rows[lane],
            bias = tile.bias + tile.bias_rows[lane]](auto at) HWY_ATTR {
      V y = (at.read(Data(), x) - centre) * factor;
      if (weight != nullptr) y = y * at.read(Parameters(), weight);
      return bias != nullptr ? y + at.read(Parameters(), bias) : y;
    };
  }

  static constexpr Index group = Floats<Type>::lanes;

  /// Lane k has the sum of row k, whose terms are added by step(k)(total, position).
  template <class Data>
  static HWY_INLINE V sum_group(Index rows, Index length, auto step) {
    constexpr Index count = Data::alternates ? 2 : 1;
    std::array<V, group> totals;
    for (Index k = rows; k < group; ++k) totals[k] = splat<V>(0);
#pragma GCC unroll 1
    for (Index k = 0; k < rows; ++k) {
      const auto add = step(k);
      V total = splat<V>(0);
      Index i = 0;
      for (; i + count * Data::lanes <= length; i += count * Data::lanes) {
        total = add(total, position<Data>(i, 0));
        if constexpr (count > 1) total = add(total, position<Data>(i, 1));
      }
      totals[k] = i < length ? fold_rest(Data(), i, length, total, add) : total;
    }
#if HWY_TARGET != HWY_SCALAR
    const hn::DFromV<V> d;
#pragma GCC unroll 4
    for (Index left = group / 2; left > 0; left /= 2) {
#pragma GCC unroll 8
      for (Index k = 0; k < left; ++k) {
        totals[k] = hn::ConcatEven(d, totals[2 * k + 1], totals[2 * k]) +
                    hn::ConcatOdd(d, totals[2 * k + 1], totals[2 * k]);
      }
    }
#endif
    return totals[0];
  }

  /// Short rows would spend their time on sums across a vector, and on roots. A group has a lane for each.
  template <class Data, class Parameters>
  static void run_in_groups(const RowTile& given, Statistic statistic, Epsilon eps) {
    constexpr Index count = Data::vector_bytes < cache_line_bytes ? 2 : 1;
    constexpr Index size = Data::element_bytes;
    const RowTile tile = given;
    const hn::DFromV<V> d;
    const Index length = tile.columns;
    const V terms = splat<V>(static_cast<double>(length));
    const Index ahead = tile.ahead_bytes != 0 ? std::max(lead_bytes, group * length * size) : 0;
    std::array<T, group> centres{};
    std::array<T, group> factors;
    for (Index first = 0; first < tile.rows; first += group) {
      const Index rows = std::min(group, tile.rows - first);
      const auto row = [&](Index k) { return tile.x.row(first + k); };
      if (statistic == Statistic::moments) {
        const V sums = sum_group<Data>(rows, length, [&](Index k) HWY_ATTR {
          return [x = row(k)](V total, auto at) HWY_ATTR { return total + at.read(Data(), x); };
        });
        hn::StoreU(sums / terms, d, centres.data());
      }
      const V squares = sum_group<Data>(rows, length, [&](Index k) HWY_ATTR {
        return [x = row(k), centre = hn::Set(d, centres[k])](V total, auto at) HWY_ATTR {
          const V distance = at.read(Data(), x) - centre;
          return hn::MulAdd(distance, distance, total);
        };
      });
      hn::StoreU(splat<V>(1) / (hn::Sqrt(squares / terms + splat<V>(eps.on_variance)) + splat<V>(eps.on_std)),
                 d, factors.data());
      for (Index k = 0; k < rows; ++k) {
        std::byte* const out = tile.out.row(first + k);
        const std::byte* const coming = row(k) + ahead;
        const auto result =
            result_for<Data, Parameters>(tile, first + k, hn::Set(d, centres[k]), hn::Set(d, factors[k]));
        const Index bits = reinterpret_cast<std::intptr_t>(out) | length * size;
        if (length % (count * Data::lanes) != 0 || (tile.stream && bits % cache_line_bytes != 0)) {
          map_run(Data(), out, length, tile.stream, coming, result);
          continue;
        }
        for (Index i = 0; i < length; i += count * Data::lanes) {
          prefetch(coming + i * size);
          std::array<V, count> results;
#pragma GCC unroll 2
          for (Index j = 0; j < count; ++j) results[j] = result(position<Data>(i, j));
          write_turn<Data>(results, out + i * size, tile.stream);
        }
      }
      tile.ahead.did(rows * length * size);
    }
  }

  /// Before the first row and after the last, a stage repeats a row, and its result is not used.
  template <class Data, class Parameters>
  static void run_pipeline(const RowTile& tile, Statistic statistic, Epsilon eps) {
    constexpr Index lanes = Data::lanes;
    constexpr Index size = Data::element_bytes;
    constexpr Index turn = 2 * lanes;
    const Index length = tile.columns;
    const bool stream = tile.stream;
    const bool is_centred = statistic == Statistic::moments;
    const double share = 1 / static_cast<double>(length);
    const auto row = [&](Index lane) { return tile.x.row(std::clamp<Index>(lane, 0, tile.rows - 1)); };
    V centre = splat<V>(0);
    V next_centre = centre;
    V factor = centre;
    for (Index lane = is_centred ? -2 : -1; lane < tile.rows; ++lane) {
      const Index own = std::max<Index>(lane, 0);
      std::byte* const out = tile.out.row(own);
      const auto result = result_for<Data, Parameters>(tile, own, centre, factor);
      const std::byte* const next = row(lane + 1);
      const std::byte* const newest = is_centred ? row(lane + 2) : next;
      const auto add = [newest](V total, auto at) HWY_ATTR { return total + at.read(Data(), newest); };
      const auto add_square = [next, next_centre](V total, auto at) HWY_ATTR {
        const V distance = at.read(Data(), next) - next_centre;
        return hn::MulAdd(distance, distance, total);
      };

      // What is left to write after the loop starts a cache line, and is no part of a vector.
      const Index first = stream ? whole_lines<Data>(out, length).first : 0;
      constexpr Index unit = std::max(turn, cache_line_bytes / size);
      const Index left = (length - first) % unit;
      const Index written =
          lane < 0 ? 0 : std::max<Index>(length - first - left - (left > 0 && left < lanes ? unit : 0), 0);
      const std::byte* const coming = newest + (tile.ahead_bytes != 0 ? lead_bytes : 0);

      V total = splat<V>(0);
      V squares = total;
      Index i = 0;
      while (i + turn <= length) {
        auto partial = copies<4>(splat<V>(0));
        for (const Index last = std::min(i + 128 * turn, length); i + turn <= last; i += turn) {
#pragma GCC unroll 2
          for (Index line = 0; line < turn * size; line += cache_line_bytes)
            prefetch_near(coming + i * size + line);
#pragma GCC unroll 2
          for (Index k = 0; k < 2; ++k) {
            partial[k] = add(partial[k], position<Data>(i, k));
            partial[2 + k] = add_square(partial[2 + k], position<Data>(i, k));
          }
          if (i >= written) continue;
          write_turn<Data>(
              std::array{result(position<Data>(first + i, 0)), result(position<Data>(first + i, 1))},
              out + (first + i) * size, stream);
        }
        total = total + (partial[0] + partial[1]);
        squares = squares + (partial[2] + partial[3]);
      }
      total = fold_rest(Data(), i, length, total, add);
      squares = fold_rest(Data(), i, length, squares, add_square);

      const Index done = first + written;
      if (lane >= 0 && (first > 0 || done < length))
        write_ends<Data>(out, first, done, length, stream, result);
      centre = next_centre;
      factor = splat<V>(eps.factor(sum_of_lanes(squares) * share));
      if (is_centred) next_centre = splat<V>(sum_of_lanes(total) / static_cast<T>(length));
      if (lane >= 0) tile.ahead.did(length * size);
    }
  }

  /// All but the elements from `first` up to `done`.
  template <class Data>
  static HWY_INLINE void write_ends(std::byte* out, Index first, Index done, Index length, bool stream,
                                    auto result) {
    const Index last = stream ? whole_lines<Data>(out, length).second : length;
    const std::array<Index, 6> cuts{0, first, done, last, last, length};
    for (std::size_t part = 0; part < cuts.size(); part += 2) {
      if (cuts[part] < cuts[part + 1])
        map_part<Data>(out, cuts[part], cuts[part + 1], stream && part == 2, out, result);
    }
  }
};

}  // namespace stridecheck::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
