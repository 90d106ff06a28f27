// Register transposes. Each takes a grid whose columns are contiguous to one whose rows are, and
// returns false, with nothing done, for a shape that it does not suit.
#if defined(STRIDECHECK_TRANSPOSE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef STRIDECHECK_TRANSPOSE_INL
#undef STRIDECHECK_TRANSPOSE_INL
#else
#define STRIDECHECK_TRANSPOSE_INL
#endif

#include "stridecheck/impl/cpu/simd/floats-inl.hpp"
#include "stridecheck/impl/cpu/tiles/grid.hpp"
#include "stridecheck/impl/cpu/tiles/prefetcher.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridecheck::cpu::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SCALAR
template <class T>
bool transpose(const Grid& /*to*/, const Grid& /*from*/, const GridShape& /*shape*/, Prefetcher& /*ahead*/) {
  return false;
}
#else

/// Transposes the square that N vectors form in each of their 16-byte blocks, or in all of a shorter vector,
/// by perfect shuffles.
template <class D, std::size_t N>
HWY_INLINE void transpose_blocks(D d, std::array<hn::Vec<D>, N>& v) {
#pragma GCC unroll 4
  for (std::size_t round = 1; round < N; round *= 2) {
    std::array<hn::Vec<D>, N> next;
#pragma GCC unroll 8
    for (std::size_t k = 0; k < N / 2; ++k) {
      next[2 * k] = hn::InterleaveLower(d, v[k], v[k + N / 2]);
      next[2 * k + 1] = hn::InterleaveUpper(d, v[k], v[k + N / 2]);
    }
#pragma GCC unroll 16
    for (std::size_t k = 0; k < N; ++k) v[k] = next[k];
  }
}

/// A patch is one vector from each of a few source columns. More than eight columns at a time
/// would evict each other from L1 when they lie a power of two apart.
template <class T, std::size_t VectorBytes>
struct Patch {
  using D = hn::CappedTag<T, VectorBytes / sizeof(T)>;
  static constexpr Index rows = hn::MaxLanes(D());
  static constexpr Index square = std::min<Index>(VectorBytes, 16) / sizeof(T);
  static constexpr bool two_blocks = rows > square;
  static constexpr bool two_squares = two_blocks && sizeof(T) >= 4;
  static constexpr Index columns = two_squares ? 2 * square : square;
  using Square = std::array<hn::Vec<D>, square>;

  static HWY_INLINE Square read(const std::byte* const* sources, Index offset) {
    Square v;
#pragma GCC unroll 16
    for (Index k = 0; k < square; ++k) v[k] = load(D(), sources[k] + offset);
    transpose_blocks(D(), v);
    return v;
  }

  /// to(k) is where row k goes.
  static HWY_INLINE void move(auto to, const std::byte* const* sources, Index offset) {
    const D d;
    const Square left = read(sources, offset);
    if constexpr (two_squares) {
      const Square right = read(sources + square, offset);
#pragma GCC unroll 4
      for (Index k = 0; k < square; ++k) store(hn::ConcatLowerLower(d, right[k], left[k]), d, to(k));
#pragma GCC unroll 4
      for (Index k = 0; k < square; ++k) {
        store(hn::ConcatUpperUpper(d, right[k], left[k]), d, to(square + k));
      }
    } else if constexpr (two_blocks) {
      const hn::Half<D> block;
#pragma GCC unroll 16
      for (Index k = 0; k < square; ++k) store(hn::LowerHalf(block, left[k]), block, to(k));
#pragma GCC unroll 16
      for (Index k = 0; k < square; ++k) {
        store(hn::UpperHalf(block, left[k]), block, to(square + k));
      }
    } else {
#pragma GCC unroll 16
      for (Index k = 0; k < square; ++k) store(left[k], d, to(k));
    }
  }
};

/// The last patch on each side overlaps its neighbour, so that there are no tails.
template <class T, std::size_t VectorBytes, bool Listed>
bool transpose_patches(const Grid to, const Grid from, const GridShape shape, Prefetcher& ahead) {
  using P = Patch<T, VectorBytes>;
  constexpr Index size = sizeof(T);
  constexpr Index turn = cache_line_bytes / size;
  const auto [rows, columns, cell_bytes] = shape;
  if (rows < P::rows || columns < P::columns) return false;
  // Where nothing else fetches the source, the columns a few strips on.
  const Index lead = !ahead.leaves_it_to_moves() || VectorBytes < 32
                         ? 0
                         : round_up(divide_up(8192, rows * size), P::columns);
  Pacer pacer(ahead);
  const auto strip_at = [&](Index column) HWY_ATTR {
    std::array<const std::byte*, P::columns> sources;
    if (from.columns.table != nullptr) {
#pragma GCC unroll 16
      for (Index k = 0; k < P::columns; ++k) sources[k] = from.base + from.columns.table[column + k];
    } else {
#pragma GCC unroll 16
      for (Index k = 0; k < P::columns; ++k) sources[k] = from.base + (column + k) * from.columns.step;
    }
    return sources;
  };
  for (Index strip = 0; strip < columns; strip += P::columns) {
    const Index column = std::min(strip, columns - P::columns);
    const auto sources = strip_at(column);
    std::byte* const target = to.base + column * size;
    const auto move = [&](Index row) HWY_ATTR __attribute__((always_inline)) {
      P::move([&](Index k) { return target + (Listed ? to.rows.table[row + k] : (row + k) * to.rows.step); },
              sources.data(), row * size);
    };
    if (VectorBytes < 32 && rows <= 2 * P::rows) {
      move(0);
      if (rows > P::rows) move(rows - P::rows);
      pacer.did(rows * P::columns * size);
      continue;
    }
    const bool leads = lead > 0 && column + lead + P::columns <= columns;
    const auto coming = leads ? strip_at(column + lead) : sources;
    for (Index first = 0; first < rows; first += turn) {
      if (leads) {
#pragma GCC unroll 16
        for (const std::byte* source : coming) prefetch(source + first * size);
      }
      const Index last = std::min(first + turn, rows);
      for (Index patch = first; patch < last; patch += P::rows) move(std::min(patch, rows - P::rows));
      pacer.did((last - first) * P::columns * size);
    }
  }
  return true;
}

template <class T, std::size_t VectorBytes>
bool transpose_largest(const Grid& to, const Grid& from, const GridShape& shape, Prefetcher& ahead) {
  const auto patches = to.rows.table != nullptr ? transpose_patches<T, VectorBytes, true>
                                                : transpose_patches<T, VectorBytes, false>;
  if (patches(to, from, shape, ahead)) return true;
  if constexpr (VectorBytes > std::min<std::size_t>(4 * sizeof(T), 16)) {
    return transpose_largest<T, VectorBytes / 2>(to, from, shape, ahead);
  }
  return false;
}

/// From rows of 2 to 4 elements that lie end to end, such as pixels, to as many planes.
template <class T, Index Ways>
bool split(const Grid& to, const Grid& from, Index columns, Prefetcher& ahead) {
  const hn::CappedTag<T, 32 / sizeof(T)> d;
  constexpr Index lanes = hn::MaxLanes(d);
  constexpr Index size = sizeof(T);
  if (columns < lanes || !from.columns.has_step(Ways * size)) return false;
  std::array<std::byte*, Ways> planes;
  for (Index k = 0; k < Ways; ++k) planes[k] = to.row(k);
  Pacer pacer(ahead);
  const T* source = reinterpret_cast<const T*>(from.base);
  for (Index next = 0; next < columns; next += lanes) {
    const Index column = std::min(next, columns - lanes);
    std::array<hn::Vec<decltype(d)>, Ways> v;
    if constexpr (Ways == 2) hn::LoadInterleaved2(d, source + column * Ways, v[0], v[1]);
    if constexpr (Ways == 3) hn::LoadInterleaved3(d, source + column * Ways, v[0], v[1], v[2]);
    if constexpr (Ways == 4) hn::LoadInterleaved4(d, source + column * Ways, v[0], v[1], v[2], v[3]);
#pragma GCC unroll 4
    for (Index k = 0; k < Ways; ++k) store(v[k], d, planes[k] + column * size);
    pacer.did(Ways * lanes * size);
  }
  return true;
}

/// The inverse of split.
template <class T, Index Ways>
bool weave(const Grid& to, const Grid& from, Index rows, Prefetcher& ahead) {
  const hn::CappedTag<T, 32 / sizeof(T)> d;
  constexpr Index lanes = hn::MaxLanes(d);
  constexpr Index size = sizeof(T);
  if (rows < lanes || !to.rows.has_step(Ways * size)) return false;
  std::array<const std::byte*, Ways> planes;
  for (Index k = 0; k < Ways; ++k) planes[k] = from.base + from.columns[k];
  Pacer pacer(ahead);
  T* target = reinterpret_cast<T*>(to.base);
  for (Index next = 0; next < rows; next += lanes) {
    const Index row = std::min(next, rows - lanes);
    std::array<hn::Vec<decltype(d)>, Ways> v;
#pragma GCC unroll 4
    for (Index k = 0; k < Ways; ++k) v[k] = load(d, planes[k] + row * size);
    if constexpr (Ways == 2) hn::StoreInterleaved2(v[0], v[1], d, target + row * Ways);
    if constexpr (Ways == 3) hn::StoreInterleaved3(v[0], v[1], v[2], d, target + row * Ways);
    if constexpr (Ways == 4) hn::StoreInterleaved4(v[0], v[1], v[2], v[3], d, target + row * Ways);
    pacer.did(Ways * lanes * size);
  }
  return true;
}

template <class T, Index Ways>
bool transpose_narrow(const Grid& to, const Grid& from, const GridShape& shape, Prefetcher& ahead) {
  return (shape.rows == Ways && split<T, Ways>(to, from, shape.columns, ahead)) ||
         (shape.columns == Ways && weave<T, Ways>(to, from, shape.rows, ahead));
}

template <class T>
bool transpose(const Grid& to, const Grid& from, const GridShape& shape, Prefetcher& ahead) {
  return transpose_narrow<T, 2>(to, from, shape, ahead) || transpose_narrow<T, 3>(to, from, shape, ahead) ||
         transpose_narrow<T, 4>(to, from, shape, ahead) || transpose_largest<T, 32>(to, from, shape, ahead);
}

#endif

}  // namespace stridecheck::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
