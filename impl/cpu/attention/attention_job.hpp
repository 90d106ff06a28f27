// How a call of attention is cut into tasks. All of it follows from the shapes, and none from the threads.
#pragma once

#include "stridecheck/core/geometry.hpp"
#include "stridecheck/impl/cpu/attention/attention_kernels.hpp"

namespace stridecheck::cpu {

/// The queries of all the heads that share a key head are its rows, by position and then by head. A task has
/// some tiles of rows, and one segment of the keys.
struct AttentionJob {
  enum class Method : std::uint8_t { tiles, few };

  Index rows() const { return of.queries * of.heads_per_key_head(); }
  Index task_rows() const { return tiles_per_task * tile_rows; }
  Index row_tasks() const { return divide_up(rows(), task_rows()); }

  AttentionShape of;
  /// The last axes of these are contiguous.
  View q;
  View k;
  View v;
  View out;
  const View* mask;
  const View* lse;
  double softcap;
  InstructionSet instruction_set;

  Method method = Method::tiles;
  Index tile_rows = 0;
  Index tiles_per_task = 1;
  Index segments = 1;
};

}  // namespace stridecheck::cpu
