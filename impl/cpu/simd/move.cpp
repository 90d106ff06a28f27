// Data movement, by the size of a cell and not by dtype.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stridecheck/impl/cpu/simd/move.cpp"
#include <hwy/foreach_target.h>

#include <cstring>

#include "stridecheck/impl/cpu/kernels.hpp"
#include "stridecheck/impl/cpu/simd/dispatch.hpp"
#include "stridecheck/impl/cpu/simd/line_moves-inl.hpp"
#include "stridecheck/impl/cpu/simd/shuffle-inl.hpp"
#include "stridecheck/impl/cpu/simd/stepped-inl.hpp"
#include "stridecheck/impl/cpu/simd/transpose-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridecheck::cpu::HWY_NAMESPACE {
namespace {

using Words = hn::ScalableTag<std::uint64_t>;
constexpr Index word_vector_bytes = hn::MaxLanes(Words()) * sizeof(std::uint64_t);

/// Between turns of the prefetcher.
constexpr Index piece_bytes = Prefetcher::burst_bytes;

/// Copies what lies before the first whole cache line of `to`, and returns its length.
HWY_INLINE Index copy_head(std::byte* to, const std::byte* from, Index bytes) {
  const Index head = std::min(-reinterpret_cast<std::intptr_t>(to) & (cache_line_bytes - 1), bytes);
  copy_inline(to, from, head);
  return head;
}

HWY_INLINE void copy_cache_line(std::byte* to, const std::byte* from, bool stream) {
#pragma GCC unroll 4
  for (Index i = 0; i < cache_line_bytes; i += word_vector_bytes)
    store(load(Words(), from + i), Words(), to + i, stream);
}

void copy_bytes(std::byte* to, const std::byte* from, Index bytes, bool stream, Prefetcher& ahead) {
  if (!stream && !ahead.is_active() && bytes > piece_bytes) {
    std::memcpy(to, from, static_cast<std::size_t>(bytes));
    return;
  }
  Index at = copy_head(to, from, bytes);
  for (Index done = 0; done < bytes; done += piece_bytes) {
    for (const Index last = std::min(at + piece_bytes, bytes); at + cache_line_bytes <= last;
         at += cache_line_bytes) {
      copy_cache_line(to + at, from + at, stream);
    }
    ahead.did(std::min(piece_bytes, bytes - done));
  }
  copy_inline(to + at, from + at, bytes - at);
}

void stream_bytes(std::byte* to, const std::byte* from, Index bytes) {
  Index at = copy_head(to, from, bytes);
  for (; at + cache_line_bytes <= bytes; at += cache_line_bytes) copy_cache_line(to + at, from + at, true);
  if (at < bytes) copy_inline(to + at, from + at, bytes - at);
}

void copy_before(std::byte* to, const std::byte* from, Index bytes, bool stream, const std::byte* next) {
  Index at = copy_head(to, from, bytes);
  prefetch(next);
  for (; at + cache_line_bytes <= bytes; at += cache_line_bytes) {
    // The hardware soon follows a long run by itself.
    if (at < 16384) prefetch(next + at + cache_line_bytes - 1);
    copy_cache_line(to + at, from + at, stream);
  }
  copy_inline(to + at, from + at, bytes - at);
}

/// A contiguous run from one element, every other one or a reversed run. False if it is none, or too short.
template <class T>
HWY_INLINE bool move_in_vectors(std::byte* to, const std::byte* from, Index from_step, Index count) {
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
#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
  // The last element is left over, since the gap after it need not be there.
  if (from_step == 2 * size && count > lanes) {
    for (Index next = 0; next < count - 1; next += lanes) {
      const Index i = std::min(next, count - 1 - lanes);
      store(hn::ConcatEven(d, load(d, from + (2 * i + lanes) * size), load(d, from + 2 * i * size)), d,
            to + i * size);
    }
    std::memcpy(to + (count - 1) * size, from + 2 * (count - 1) * size, size);
    return true;
  }
#endif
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

/// One line of cells. T is a cell, or void where its size is not a small power of two.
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
  const auto each_cell = [&](auto target, auto source) HWY_ATTR {
    if constexpr (std::is_void_v<T>) {
      for (Index i = 0; i < count; ++i) move_cell(to + target(i), from + source(i));
    } else {
      Index i = 0;
      for (; i + 4 <= count; i += 4) {
#pragma GCC unroll 4
        for (Index j = i; j < i + 4; ++j) move_cell(to + target(j), from + source(j));
      }
      for (; i < count; ++i) move_cell(to + target(i), from + source(i));
    }
  };
  const auto listed = [](const Index* table) { return [table](Index i) { return table[i]; }; };
  const auto spaced = [](Index step) { return [step](Index i) { return i * step; }; };
  if (to_cells.table != nullptr && from_cells.table != nullptr) {
    each_cell(listed(to_cells.table), listed(from_cells.table));
  } else if (to_cells.table != nullptr) {
    each_cell(listed(to_cells.table), spaced(from_cells.step));
  } else if (from_cells.table != nullptr) {
    each_cell(spaced(to_cells.step), listed(from_cells.table));
  } else {
    if constexpr (std::is_integral_v<T>) {
      if (to_cells.step == cell_bytes && move_in_vectors<T>(to, from, from_cells.step, count)) return;
    }
    each_cell(spaced(to_cells.step), spaced(from_cells.step));
  }
}

Index first_step(Offsets offsets, Index count) { return count > 1 ? std::abs(offsets[1] - offsets[0]) : 0; }

/// Follows the source's runs, unless that makes the inner loop very short.
bool prefers_columns(const Grid& from, const GridShape& shape) {
  constexpr Index few = 6;
  if (std::min(shape.rows, shape.columns) < few) return shape.rows > shape.columns;
  const Index down = first_step(from.rows, shape.rows);
  const Index across = first_step(from.columns, shape.columns);
  return down != 0 && down < across && across >= cache_line_bytes && shape.cell_bytes < cache_line_bytes;
}

template <class T>
void move_cells(Grid to, Grid from, GridShape shape, Prefetcher& ahead) {
  if constexpr (std::is_integral_v<T>) {
    if (can_transpose(to, from, shape) && transpose<T>(to, from, shape, ahead)) return;
  }
  if (prefers_columns(from, shape)) {
    std::swap(to.rows, to.columns);
    std::swap(from.rows, from.columns);
    std::swap(shape.rows, shape.columns);
  }
  const Index line_bytes = shape.columns * shape.cell_bytes;
  const Index source_bytes = from.columns.step <= cache_line_bytes ? shape.columns * from.columns.step : 0;
  const bool prefetches = ahead.leaves_it_to_moves() && source_bytes > 0 && source_bytes <= 4096 &&
                          !from.rows.has_step(source_bytes);
  const Index piece = line_bytes < 2 * piece_bytes || !ahead.is_active()
                          ? shape.columns
                          : divide_up(piece_bytes, shape.cell_bytes);
  Pacer pacer(ahead);
  for (Index row = 0; row < shape.rows; ++row) {
    if (prefetches && row + 1 < shape.rows) {
      for (Index at = 0; at < source_bytes; at += cache_line_bytes) prefetch(from.row(row + 1) + at);
    }
    for (Index first = 0; first < shape.columns; first += piece) {
      const Index count = std::min(piece, shape.columns - first);
      move_line<T>(to.row(row) + first * to.columns.step, to.columns.from(first),
                   from.row(row) + first * from.columns.step, from.columns.from(first), count,
                   shape.cell_bytes);
      pacer.did(count * shape.cell_bytes);
    }
  }
}

void move_grid(const Grid& to, const Grid& from, const GridShape& shape, Prefetcher& ahead) {
  // A row that is contiguous on both sides is one large cell.
  const bool whole_rows = to.columns.has_step(shape.cell_bytes) && from.columns.has_step(shape.cell_bytes);
  const GridShape cells = whole_rows ? GridShape{shape.rows, 1, shape.columns * shape.cell_bytes} : shape;
  switch (cells.cell_bytes) {
    case 1: move_cells<std::uint8_t>(to, from, cells, ahead); break;
    case 2: move_cells<std::uint16_t>(to, from, cells, ahead); break;
    case 4: move_cells<std::uint32_t>(to, from, cells, ahead); break;
    case 8: move_cells<std::uint64_t>(to, from, cells, ahead); break;
    case 16: move_cells<std::array<std::uint64_t, 2>>(to, from, cells, ahead); break;
    case 32: move_cells<std::array<std::uint64_t, 4>>(to, from, cells, ahead); break;
    default: move_cells<void>(to, from, cells, ahead);
  }
}

void fence() { hwy::FlushStream(); }

const Movers& get_movers() {
  static constexpr Movers all{move_grid,   move_lines,   copy_bytes, stream_bytes,
                              copy_before, shuffle_rows, fence,      steppers};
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
