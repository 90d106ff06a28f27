// A norm of whole rows, as a pipeline: one loop adds up a row, finds the variance of the row before it, and
// writes the row before that. So memory is read and written all the time, and nothing waits for a square
// root.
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

  static void normalise(const RowTile& tile, Statistic statistic, Epsilon eps) {
    if constexpr (is_half(Type)) {
      if (tile.wide_parameters) return run<Floats<Type>, Floats<compute_type(Type)>>(tile, statistic, eps);
    }
    run<AnyOrder<Type>, AnyOrder<Type>>(tile, statistic, eps);
  }

  /// Before the first row and after the last, a stage repeats a row, and its result is not used.
  template <class Data, class Parameters>
  static void run(const RowTile& tile, Statistic statistic, Epsilon eps) {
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
      const auto result = [=, x = row(lane), weight = tile.weight + tile.weight_rows[own],
                           bias = tile.bias + tile.bias_rows[own]](auto at) HWY_ATTR {
        V y = (at.read(Data(), x) - centre) * factor;
        if (weight != nullptr) y = y * at.read(Parameters(), weight);
        return bias != nullptr ? y + at.read(Parameters(), bias) : y;
      };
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
        std::array<V, 4> partial;
        partial.fill(splat<V>(0));
        for (const Index last = std::min(i + 128 * turn, length); i + turn <= last; i += turn) {
#pragma GCC unroll 2
          for (Index line = 0; line < turn * size; line += cache_line_bytes)
            prefetch(coming + i * size + line);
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
