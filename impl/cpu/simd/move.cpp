// Data movement, by the size of a cell and not by dtype.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stridecheck/impl/cpu/simd/move.cpp"
#include <hwy/foreach_target.h>

#include <cstring>

#include "stridecheck/impl/cpu/kernels.hpp"
#include "stridecheck/impl/cpu/simd/dispatch.hpp"
#include "stridecheck/impl/cpu/simd/transpose-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridecheck::cpu::HWY_NAMESPACE {
namespace {

using Words = hn::ScalableTag<std::uint64_t>;
constexpr Index word_vector_bytes = hn::MaxLanes(Words()) * sizeof(std::uint64_t);

template <Index Piece>
HWY_INLINE void copy_both_ends(std::byte* to, const std::byte* from, Index bytes) {
  std::memcpy(to, from, Piece);
  std::memcpy(to + bytes - Piece, from + bytes - Piece, Piece);
}

/// For runs too short to be worth a call.
HWY_INLINE void copy_inline(std::byte* to, const std::byte* from, Index bytes) {
  if (bytes >= 32) {
    const hn::CappedTag<std::uint64_t, 4> d;
    constexpr Index step = hn::MaxLanes(d) * sizeof(std::uint64_t);
    for (Index at = 0; at < bytes - step; at += step) store(load(d, from + at), d, to + at);
    store(load(d, from + bytes - step), d, to + bytes - step);
  } else if (bytes >= 16) {
    copy_both_ends<16>(to, from, bytes);
  } else if (bytes >= 8) {
    copy_both_ends<8>(to, from, bytes);
  } else if (bytes >= 4) {
    copy_both_ends<4>(to, from, bytes);
  } else if (bytes >= 2) {
    copy_both_ends<2>(to, from, bytes);
  } else if (bytes == 1) {
    *to = *from;
  }
}

void copy_bytes(std::byte* to, const std::byte* from, Index bytes, bool stream, const std::byte* coming) {
  if (!stream) {
    std::memcpy(to, from, static_cast<std::size_t>(bytes));
    return;
  }
  Index at = std::min(-reinterpret_cast<std::intptr_t>(to) & (cache_line_bytes - 1), bytes);
  copy_inline(to, from, at);
  for (; at + cache_line_bytes <= bytes; at += cache_line_bytes) {
    prefetch(coming + at);
#pragma GCC unroll 4
    for (Index i = 0; i < cache_line_bytes; i += word_vector_bytes) {
      store(load(Words(), from + at + i), Words(), to + at + i, true);
    }
  }
  copy_inline(to + at, from + at, bytes - at);
}

/// A contiguous run from one element, or from a reversed run. False if it is neither, or too short.
template <class T>
HWY_INLINE bool spread_or_reverse(std::byte* to, const std::byte* from, Index from_step, Index count) {
  const hn::ScalableTag<T> d;
  constexpr Index lanes = hn::MaxLanes(d);
  constexpr Index size = sizeof(T);
  if (count < lanes) return false;
  if (from_step == 0) {
    T element;
    std::memcpy(&element, from, size);
    for (Index i = 0; i < count; i += lanes) {
      store(hn::Set(d, element), d, to + std::min(i, count - lanes) * size);
    }
    return true;
  }
  // Highway 1.0 cannot reverse bytes.
  if constexpr (size > 1) {
    if (from_step == -size) {
      for (Index next = 0; next < count; next += lanes) {
        const Index i = std::min(next, count - lanes);
        store(hn::Reverse(d, load(d, from - (i + lanes - 1) * size)), d, to + i * size);
      }
      return true;
    }
  }
  return false;
}

/// One line of cells. T is a cell, or void where its size is not a plain integer's.
template <class T>
HWY_INLINE void move_line(std::byte* to, Offsets to_cells, const std::byte* from, Offsets from_cells,
                          Index count, Index cell_bytes) {
  const auto move_cell = [cell_bytes](std::byte* target, const std::byte* source) HWY_ATTR {
    if constexpr (std::is_void_v<T>) {
      copy_inline(target, source, cell_bytes);
    } else {
      std::memcpy(target, source, sizeof(T));
    }
  };
  if (to_cells.table != nullptr || from_cells.table != nullptr) {
    for (Index i = 0; i < count; ++i) move_cell(to + to_cells[i], from + from_cells[i]);
    return;
  }
  if constexpr (!std::is_void_v<T>) {
    if (to_cells.step == cell_bytes && spread_or_reverse<T>(to, from, from_cells.step, count)) return;
#pragma GCC unroll 4
    for (Index i = 0; i < count; ++i) move_cell(to + i * to_cells.step, from + i * from_cells.step);
  } else {
    for (Index i = 0; i < count; ++i) move_cell(to + i * to_cells.step, from + i * from_cells.step);
  }
}

Index first_step(Offsets offsets, Index count) { return count > 1 ? std::abs(offsets[1] - offsets[0]) : 0; }

/// Follows the source's runs, unless that makes the inner loop very short.
bool prefers_columns(const Grid& from, const GridShape& shape) {
  constexpr Index few = 6;
  if (std::min(shape.rows, shape.columns) < few) return shape.rows > shape.columns;
  const Index down = first_step(from.rows, shape.rows);
  return down != 0 && down < first_step(from.columns, shape.columns);
}

template <class T>
void move_cells(Grid to, Grid from, GridShape shape) {
  if constexpr (!std::is_void_v<T>) {
    if (to.columns.has_step(sizeof(T)) && from.rows.has_step(sizeof(T)) && transpose<T>(to, from, shape)) {
      return;
    }
  }
  if (prefers_columns(from, shape)) {
    std::swap(to.rows, to.columns);
    std::swap(from.rows, from.columns);
    std::swap(shape.rows, shape.columns);
  }
  const Index line_bytes = shape.columns * shape.cell_bytes;
  const bool prefetches = from.columns.has_step(shape.cell_bytes) && !from.rows.has_step(line_bytes);
  for (Index row = 0; row < shape.rows; ++row) {
    if (prefetches && row + 1 < shape.rows) {
      for (Index at = 0; at < line_bytes; at += cache_line_bytes) prefetch(from.row(row + 1) + at);
    }
    move_line<T>(to.row(row), to.columns, from.row(row), from.columns, shape.columns, shape.cell_bytes);
  }
}

void move_grid(const Grid& to, const Grid& from, const GridShape& shape) {
  // A row that is contiguous on both sides is one large cell.
  const bool whole_rows = to.columns.has_step(shape.cell_bytes) && from.columns.has_step(shape.cell_bytes);
  const GridShape cells = whole_rows ? GridShape{shape.rows, 1, shape.columns * shape.cell_bytes} : shape;
  switch (cells.cell_bytes) {
    case 1: move_cells<std::uint8_t>(to, from, cells); break;
    case 2: move_cells<std::uint16_t>(to, from, cells); break;
    case 4: move_cells<std::uint32_t>(to, from, cells); break;
    case 8: move_cells<std::uint64_t>(to, from, cells); break;
    default: move_cells<void>(to, from, cells);
  }
}

void fence() { hwy::FlushStream(); }

const Movers& get_movers() {
  static constexpr Movers all{move_grid, copy_bytes, fence};
  return all;
}

}  // namespace
}  // namespace stridecheck::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stridecheck::cpu {

const Movers& movers(InstructionSet set) { return STRIDECHECK_FOR(set, get_movers)(); }

}  // namespace stridecheck::cpu
#endif
