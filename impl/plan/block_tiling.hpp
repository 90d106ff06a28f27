// Plans an elementwise call for a GPU block, where an input's fastest axis is not the output's.
//
// The operands fall into two groups. Those that agree with the output are read along a tile's columns.
// The others are read along its rows, into shared memory. A side may span several axes, provided that
// its own group sees them as one.
#pragma once

#include "stridecheck/impl/plan/packs.hpp"

namespace stridecheck::plan {

struct TileSide {
  Axes axes;
  Index size = 1;  ///< Of a tile.
  /// The side is short, and its group's next run follows without a gap, so packs run on into that.
  bool wraps = false;
  Index pitch = 1;  ///< `size`, in whole packs unless it wraps.
};

struct BlockTiling {
  TileSide columns;
  TileSide rows;
  Axes outer;
  std::array<bool, max_operands> staged{};
  std::array<bool, max_operands> vector{};
};

/// For a simplified nest. A tile holds `tile_packs` at most. Nothing if tiles would not help.
std::optional<BlockTiling> plan_block_tiles(const LoopNest& nest, Index tile_packs);

std::string to_string(const BlockTiling& tiling, int operands);

}  // namespace stridecheck::plan
