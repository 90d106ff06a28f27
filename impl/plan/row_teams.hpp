// Plans a reduction, softmax or norm for a GPU. A team of threads works on each row: part of a warp,
// a warp, or up to a block. Rows that are long or few are cut into segments, with a team for each.
#pragma once

#include "stridecheck/impl/plan/packs.hpp"
#include "stridecheck/impl/plan/row_nest.hpp"

namespace stridecheck::plan {

inline constexpr int warp_threads = 32;
inline constexpr int most_team_threads = 512;

struct TeamLimits {
  int block_threads = 256;  ///< Twice as many where a long row is cached.
  Index wanted_blocks = 0;  ///< Enough to fill the device.
  Index cache_bytes = 0;    ///< Of shared memory, for a block's rows.
};

struct RowTeams {
  std::array<std::byte*, max_operands> origin{};
  Axes lanes;
  Packs terms;
  int team = 1;         ///< Threads for one row. A power of two, as the next is.
  int block_lanes = 1;  ///< Rows of one block.
  /// Neighbouring threads take neighbouring rows, because that is how x or out is contiguous.
  bool across = false;
  /// Rows wait in shared memory between being summarised and being written.
  bool cached = false;
  Index segments = 1;
  Index segment_packs = 0;
};

/// For a nest that is not empty.
RowTeams plan_teams(const RowNest& nest, const TeamLimits& limits);

std::string to_string(const RowTeams& teams);

}  // namespace stridecheck::plan
