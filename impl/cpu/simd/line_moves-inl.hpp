// Moves for AVX-512, where a vector is a cache line.
#if defined(STRIDECHECK_LINE_MOVES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef STRIDECHECK_LINE_MOVES_INL
#undef STRIDECHECK_LINE_MOVES_INL
#else
#define STRIDECHECK_LINE_MOVES_INL
#endif

#include "stridecheck/impl/cpu/simd/transpose-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridecheck::cpu::HWY_NAMESPACE {

#if HWY_TARGET == HWY_AVX3
/// Visits the lines of one side of a patch in turn. Left to itself, GCC keeps every line's address on the
/// stack.
template <bool Listed>
struct LineWalk {
  HWY_INLINE LineWalk(std::byte* base, Offsets lines, Index first)
      : next_(Listed ? base : base + first * lines.step), lines_(lines.from(Listed ? first : 0)) {}

  HWY_INLINE std::byte* next() {
    if constexpr (Listed) return next_ + *lines_.table++;
    asm("" : "+r"(next_));
    return std::exchange(next_, next_ + lines_.step);
  }

 private:
  std::byte* next_;
  Offsets lines_;
};

/// A square of whole cache lines, so that neither side needs a line to stay cached.
template <class T>
HWY_INLINE void move_square(auto to, auto from, bool stream) {
  const hn::ScalableTag<T> d;
  using V = hn::Vec<decltype(d)>;
  constexpr Index square = 16 / sizeof(T);
  std::array<std::array<V, square>, 4> quarters;
#pragma GCC unroll 4
  for (auto& quarter : quarters) {
#pragma GCC unroll 16
    for (V& line : quarter) {
      line = load(d, from.next());
      // GCC 12 would pass it through the stack.
      asm("" : "+v"(line.raw));
    }
    transpose_blocks(d, quarter);
  }
  // NOLINTBEGIN(portability-simd-intrinsics): Highway 1.0 cannot pick 16-byte blocks from two vectors.
  const auto blocks = [](bool odd, V a, V b) HWY_ATTR {
    return V{odd ? _mm512_shuffle_i32x4(a.raw, b.raw, 0xDD) : _mm512_shuffle_i32x4(a.raw, b.raw, 0x88)};
  };
  // NOLINTEND(portability-simd-intrinsics)
#pragma GCC unroll 64
  for (Index line = 0; line < 4 * square; ++line) {
    const auto half = [&](Index first) HWY_ATTR {
      return blocks(line / square % 2 != 0, quarters[first][line % square],
                    quarters[first + 1][line % square]);
    };
    store(blocks(line >= 2 * square, half(0), half(2)), d, to.next(), stream);
  }
}

/// Goes down strips of the source that are two squares wide: memory takes a pair of lines faster than two
/// that are apart.
template <class T, bool Listed, bool Stream>
void transpose_lines(const Grid to, const Grid from, const GridShape shape, Prefetcher& ahead) {
  constexpr Index size = sizeof(T);
  constexpr Index side = cache_line_bytes / size;
  constexpr Index width = 2 * side;
  constexpr Index lead_bytes = 8192;
  struct Place {
    Index row = 0;
    Index column = 0;
  };
  const auto advance = [rows = shape.rows](Place& place) {
    place = place.row + side < rows ? Place{place.row + side, place.column} : Place{0, place.column + width};
  };
  // The last square on each side overlaps its neighbour.
  const auto for_squares_at = [&](Place place, auto visit) HWY_ATTR __attribute__((always_inline)) {
#pragma GCC unroll 1
    for (Index column = place.column; column < std::min(place.column + width, shape.columns);
         column += side) {
      visit(std::min(place.row, shape.rows - side), std::min(column, shape.columns - side));
    }
  };
  Place coming{0, ahead.leaves_it_to_moves() ? 0 : shape.columns};
  for (Index bytes = 0; bytes < lead_bytes; bytes += width * cache_line_bytes) advance(coming);
  for (Place place; place.column < shape.columns; advance(place), advance(coming)) {
    for_squares_at(coming, [&](Index row, Index column) HWY_ATTR {
      LineWalk<Listed> ends(from.base + (row + side) * size - 1, from.columns, column);
#pragma GCC unroll 16
      for (Index k = 0; k < side; ++k) prefetch(ends.next());
    });
    for_squares_at(place, [&](Index row, Index column) HWY_ATTR {
      move_square<T>(LineWalk<Listed>(to.base + column * size, to.rows, row),
                     LineWalk<Listed>(from.base + row * size, from.columns, column), Stream);
    });
  }
}

/// A few source columns at a time are streams that the hardware follows.
inline void stream_cells(const Grid to, const Grid from, const GridShape shape) {
  const hn::ScalableTag<std::uint64_t> d;
  const Index strip = std::clamp<Index>(4096 / shape.cell_bytes, 1, 16);
  for (Index first = 0; first < shape.columns; first += strip) {
    const Index last = std::min(first + strip, shape.columns);
    const Index lead = last + strip <= shape.columns ? strip : 0;
    for (Index row = 0; row < shape.rows; ++row) {
      std::byte* const targets = to.row(row);
      const std::byte* const sources = from.row(row);
      for (Index column = first; column < last; ++column) {
        std::byte* const target = targets + to.columns[column];
        const std::byte* const source = sources + from.columns[column];
        const std::byte* const coming = sources + from.columns[column + lead];
        for (Index at = 0; at < shape.cell_bytes; at += cache_line_bytes) {
          prefetch(coming + at);
          store(load(d, source + at), d, target + at, true);
        }
      }
    }
  }
}

template <class T>
constexpr std::array line_transposes{transpose_lines<T, false, false>, transpose_lines<T, false, true>,
                                     transpose_lines<T, true, false>, transpose_lines<T, true, true>};

inline void move_lines(const Grid& to, const Grid& from, const GridShape& shape, bool stream,
                       Prefetcher& ahead) {
  if (shape.cell_bytes >= cache_line_bytes) {
    stream_cells(to, from, shape);
    return;
  }
  constexpr std::array by_size{line_transposes<std::uint8_t>, line_transposes<std::uint16_t>,
                               line_transposes<std::uint32_t>, line_transposes<std::uint64_t>};
  const int size = std::countr_zero(static_cast<std::uint64_t>(shape.cell_bytes));
  by_size[size][(to.rows.table != nullptr ? 2 : 0) + (stream ? 1 : 0)](to, from, shape, ahead);
}
#else
inline constexpr std::nullptr_t move_lines = nullptr;
#endif

}  // namespace stridecheck::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
