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

}  // namespace stridecheck::cpu
