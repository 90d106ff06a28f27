#pragma once

#include "stridecheck/impl/cpu/tiles/grid.hpp"
#include "stridecheck/impl/plan/loop_nest.hpp"

namespace stridecheck::cpu {

/// Repeats the first `count` entries along an axis. Returns how many there are then.
inline Index extend_table(Index* table, Index count, Index extent, Index stride_bytes) {
  for (Index i = count; i < count * extent; ++i) table[i] = table[i - count] + stride_bytes;
  return count * extent;
}

/// An operand's offsets along some axes, innermost first. They go in `table` unless they are evenly spaced.
inline Offsets offsets_along(std::span<const plan::Axis> axes, int operand, Index* table) {
  Index step = 0;
  Index count = 1;
  bool is_even = true;
  for (const plan::Axis& axis : axes) {
    if (count == 1) step = axis.stride_bytes[operand];
    is_even = is_even && (axis.extent == 1 || axis.stride_bytes[operand] == step * count);
    count *= axis.extent;
  }
  if (is_even) return {step};
  table[0] = 0;
  count = 1;
  for (const plan::Axis& axis : axes) {
    count = extend_table(table, count, axis.extent, axis.stride_bytes[operand]);
  }
  return {0, table};
}

}  // namespace stridecheck::cpu
