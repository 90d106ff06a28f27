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

/// Whether vectors can move cells of 1, 2, 4 or 8 bytes from contiguous columns to contiguous rows.
inline bool can_transpose(const Grid& to, const Grid& from, const GridShape& shape) {
  const auto [rows, columns, cell] = shape;
  if (rows < 2 || columns < 2 || !to.columns.has_step(cell) || !from.rows.has_step(cell) ||
      from.columns.has_step(0)) {
    return false;
  }
  const bool splits = rows <= 4 && from.columns.has_step(rows * cell) && columns * cell >= 32;
  const bool weaves = columns <= 4 && to.rows.has_step(columns * cell) && rows * cell >= 32;
  return splits || weaves || std::min(rows, columns) >= (cell == 8 ? 2 : 4);
}

}  // namespace stridecheck::cpu
