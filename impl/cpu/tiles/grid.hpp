// One operand's part of a tile.
#pragma once

#include <cstddef>

#include "stridecheck/core/dims.hpp"

namespace stridecheck::cpu {

/// Byte offsets along one side: evenly spaced, or listed where the side spans several axes.
struct Offsets {
  Index step = 0;
  const Index* table = nullptr;

  Index operator[](Index i) const { return table != nullptr ? table[i] : i * step; }
  /// Those from `first` on, counted from `first * step`.
  Offsets from(Index first) const { return {step, table != nullptr ? table + first : nullptr}; }
  bool has_step(Index bytes) const { return table == nullptr && step == bytes; }
};

/// Cell (i, j) lies at base + rows[i] + columns[j].
struct Grid {
  std::byte* base = nullptr;
  Offsets rows;
  Offsets columns;

  std::byte* row(Index i) const { return base + rows[i]; }
};

struct GridShape {
  Index rows = 0;
  Index columns = 0;
  Index cell_bytes = 0;

  friend bool operator==(const GridShape&, const GridShape&) = default;
};

/// Whether one side has a few planes, whose cells alternate on the other side.
inline bool splits_or_weaves(const Grid& to, const Grid& from, const GridShape& shape) {
  const auto [rows, columns, cell] = shape;
  return (rows <= 4 && from.columns.has_step(rows * cell) && columns * cell >= 32) ||
         (columns <= 4 && to.rows.has_step(columns * cell) && rows * cell >= 32);
}

/// Whether vectors can move cells of 1, 2, 4 or 8 bytes from contiguous columns to contiguous rows.
inline bool can_transpose(const Grid& to, const Grid& from, const GridShape& shape) {
  const auto [rows, columns, cell] = shape;
  if (rows < 2 || columns < 2 || !to.columns.has_step(cell) || !from.rows.has_step(cell) ||
      from.columns.has_step(0)) {
    return false;
  }
  return splits_or_weaves(to, from, shape) || std::min(rows, columns) >= (cell == 8 ? 2 : 4);
}

/// Whether squares of cache lines fit an evenly spaced transpose, and are aligned in its target.
inline bool transposes_to_whole_lines(const Grid& to, const Grid& from, const GridShape& shape) {
  return shape.cell_bytes <= 8 &&
         std::min(shape.rows, shape.columns) * shape.cell_bytes >= cache_line_bytes &&
         to.rows.table == nullptr && from.columns.table == nullptr && can_transpose(to, from, shape) &&
         (reinterpret_cast<std::intptr_t>(to.base) | to.rows.step) % cache_line_bytes == 0;
}

}  // namespace stridecheck::cpu
