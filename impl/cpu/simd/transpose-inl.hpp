// Register transposes. Each takes a grid whose columns are contiguous to one whose rows are, and
// returns false, with nothing done, for a shape that it does not suit.
#if defined(STRIDECHECK_TRANSPOSE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef STRIDECHECK_TRANSPOSE_INL
#undef STRIDECHECK_TRANSPOSE_INL
#else
#define STRIDECHECK_TRANSPOSE_INL
#endif

#include "stridecheck/impl/cpu/grid.hpp"
#include "stridecheck/impl/cpu/scratch.hpp"
#include "stridecheck/impl/cpu/simd/floats-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridecheck::cpu::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SCALAR
template <class T>
bool transpose(const Grid& /*to*/, const Grid& /*from*/, const GridShape& /*shape*/) {
  return false;
}
#else

/// Transposes the square that N vectors form in each of their 16-byte blocks, by perfect shuffles.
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
  static constexpr Index square = 16 / sizeof(T);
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

  static HWY_INLINE void move(std::byte* to, Index pitch, const std::byte* const* sources, Index offset) {
    const D d;
    const Square left = read(sources, offset);
    if constexpr (two_squares) {
      const Square right = read(sources + square, offset);
#pragma GCC unroll 4
      for (Index k = 0; k < square; ++k) store(hn::ConcatLowerLower(d, right[k], left[k]), d, to + k * pitch);
#pragma GCC unroll 4
      for (Index k = 0; k < square; ++k) {
        store(hn::ConcatUpperUpper(d, right[k], left[k]), d, to + (square + k) * pitch);
      }
    } else if constexpr (two_blocks) {
      const hn::Half<D> block;
#pragma GCC unroll 16
      for (Index k = 0; k < square; ++k) store(hn::LowerHalf(block, left[k]), block, to + k * pitch);
#pragma GCC unroll 16
      for (Index k = 0; k < square; ++k) {
        store(hn::UpperHalf(block, left[k]), block, to + (square + k) * pitch);
      }
    } else {
#pragma GCC unroll 16
      for (Index k = 0; k < square; ++k) store(left[k], d, to + k * pitch);
    }
  }
};

/// The last patch on each side overlaps its neighbour, so that there are no tails.
template <class T, std::size_t VectorBytes>
bool transpose_patches(const Grid& to, const Grid& from, const GridShape& shape) {
  using P = Patch<T, VectorBytes>;
  constexpr Index size = sizeof(T);
  const auto [rows, columns, cell_bytes] = shape;
  if (rows < P::rows || columns < P::columns) return false;
  const Index pitch = to.rows.step;
  const Index ahead = std::max(P::columns, 8192 / (rows * size) / P::columns * P::columns);
  for (Index strip = 0; strip < columns; strip += P::columns) {
    const Index column = std::min(strip, columns - P::columns);
    const Index coming = std::min(column + ahead, columns - P::columns);
    std::array<const std::byte*, P::columns> sources;
    std::array<const std::byte*, P::columns> next;
    for (Index k = 0; k < P::columns; ++k) {
      sources[k] = from.base + from.columns[column + k];
      next[k] = from.base + from.columns[coming + k];
    }
    std::byte* const target = to.base + column * size;
    for (Index patch = 0; patch < rows; patch += P::rows) {
      const Index row = std::min(patch, rows - P::rows);
      if (patch * size % cache_line_bytes == 0) {
#pragma GCC unroll 16
        for (const std::byte* source : next) prefetch(source + patch * size);
      }
      P::move(target + row * pitch, pitch, sources.data(), row * size);
    }
  }
  return true;
}

/// From rows of 2 to 4 elements that lie end to end, such as pixels, to as many planes.
template <class T, Index Ways>
bool split(const Grid& to, const Grid& from, Index columns) {
  const hn::CappedTag<T, 32 / sizeof(T)> d;
  constexpr Index lanes = hn::MaxLanes(d);
  constexpr Index size = sizeof(T);
  if (columns < lanes || !from.columns.has_step(Ways * size)) return false;
  std::array<std::byte*, Ways> planes;
  for (Index k = 0; k < Ways; ++k) planes[k] = to.row(k);
  const T* source = reinterpret_cast<const T*>(from.base);
  for (Index next = 0; next < columns; next += lanes) {
    const Index column = std::min(next, columns - lanes);
    std::array<hn::Vec<decltype(d)>, Ways> v;
    if constexpr (Ways == 2) hn::LoadInterleaved2(d, source + column * Ways, v[0], v[1]);
    if constexpr (Ways == 3) hn::LoadInterleaved3(d, source + column * Ways, v[0], v[1], v[2]);
    if constexpr (Ways == 4) hn::LoadInterleaved4(d, source + column * Ways, v[0], v[1], v[2], v[3]);
#pragma GCC unroll 4
    for (Index k = 0; k < Ways; ++k) store(v[k], d, planes[k] + column * size);
  }
  return true;
}

/// The inverse of split.
template <class T, Index Ways>
bool weave(const Grid& to, const Grid& from, Index rows) {
  const hn::CappedTag<T, 32 / sizeof(T)> d;
  constexpr Index lanes = hn::MaxLanes(d);
  constexpr Index size = sizeof(T);
  if (rows < lanes || !to.rows.has_step(Ways * size)) return false;
  std::array<const std::byte*, Ways> planes;
  for (Index k = 0; k < Ways; ++k) planes[k] = from.base + from.columns[k];
  T* target = reinterpret_cast<T*>(to.base);
  for (Index next = 0; next < rows; next += lanes) {
    const Index row = std::min(next, rows - lanes);
    std::array<hn::Vec<decltype(d)>, Ways> v;
#pragma GCC unroll 4
    for (Index k = 0; k < Ways; ++k) v[k] = load(d, planes[k] + row * size);
    if constexpr (Ways == 2) hn::StoreInterleaved2(v[0], v[1], d, target + row * Ways);
    if constexpr (Ways == 3) hn::StoreInterleaved3(v[0], v[1], v[2], d, target + row * Ways);
    if constexpr (Ways == 4) hn::StoreInterleaved4(v[0], v[1], v[2], v[3], d, target + row * Ways);
  }
  return true;
}

template <class T, Index Ways>
bool transpose_narrow(const Grid& to, const Grid& from, const GridShape& shape) {
  return (shape.rows == Ways && split<T, Ways>(to, from, shape.columns)) ||
         (shape.columns == Ways && weave<T, Ways>(to, from, shape.rows));
}

template <class T>
bool transpose(const Grid& to, const Grid& from, const GridShape& shape) {
  if (transpose_narrow<T, 2>(to, from, shape) || transpose_narrow<T, 3>(to, from, shape) ||
      transpose_narrow<T, 4>(to, from, shape)) {
    return true;
  }
  return to.rows.table == nullptr &&
         (transpose_patches<T, 32>(to, from, shape) || transpose_patches<T, 16>(to, from, shape));
}

#endif

}  // namespace stridecheck::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
