// plan::BlockTiling, for a kernel.
//
// A staged input lies in shared memory in its own order, with one spare pack after every pack's width
// of columns. Threads that gather neighbouring packs of the output then meet different banks.
#pragma once

#include "stridecheck/impl/cuda/kernels/pack.cuh"
#include "stridecheck/impl/plan/block_tiling.hpp"

namespace stridecheck::cuda {

/// One tile's part of a side.
struct Stretch {
  Index first;
  int size;
};

struct Tile {
  Stretch columns;
  Stretch rows;
  Index outer;
};

/// Where a pack begins in its tile, and how many elements it has.
struct Spot {
  int along;
  int across;
  int count;
};

struct SideWalk {
  SideWalk(const plan::TileSide& side, const plan::TileSide& other, int width)
      : indexer(side.axes),
        extent(plan::volume(side.axes)),
        tiles(divide_up(extent, side.size)),
        pitch(side.pitch),
        size(static_cast<int>(side.size)),
        packs(static_cast<int>(divide_up(side.pitch * other.size, width))),
        wraps(side.wraps) {}

  __device__ Stretch take_from(Index& number) const {
    const Index first = tiles.take_from(number) * size;
    return {first, static_cast<int>(lesser<Index>(size, extent - first))};
  }

  /// For a pack of the group that reads along this side.
  __device__ Spot spot(int pack, int width, Stretch own, Stretch other) const {
    int across = pack * width;
    const int along = pitch.take_from(across);
    const int left =
        wraps ? own.size * other.size - pack * width : (across < other.size ? own.size - along : 0);
    return {along, across, lesser(left, width)};
  }

  Indexer indexer;
  Index extent;
  Divider tiles;
  Divider pitch;
  int size;
  int packs;
  bool wraps;
};

struct Tiles {
  static constexpr int packs_per_thread = 4;

  Tiles(const plan::LoopNest& nest, const plan::BlockTiling& tiling)
      : columns(tiling.columns, tiling.rows, plan::pack_width(nest)),
        rows(tiling.rows, tiling.columns, plan::pack_width(nest)),
        outer(tiling.outer),
        count(columns.tiles.divisor() * rows.tiles.divisor() * plan::volume(tiling.outer)),
        inputs(nest.operands - 1) {
    const int width = plan::pack_width(nest);
    for (int k = 0; k < plan::max_operands; ++k) {
      const plan::TileSide& own = tiling.staged[k] ? tiling.rows : tiling.columns;
      access[k] = {nest.origin[k], own.axes[0].stride_bytes[k], tiling.vector[k]};
      first_slot[k] = tiling.staged[k] ? slots : -1;
      if (!tiling.staged[k]) continue;
      slots += static_cast<int>(divide_up(tiling.columns.pitch * tiling.rows.pitch, width) +
                                divide_up(tiling.columns.pitch, width));
    }
  }

  __device__ Tile at(Index number) const {
    const Stretch column_part = columns.take_from(number);
    const Stretch row_part = rows.take_from(number);
    return {column_part, row_part, number};
  }

  __device__ int slot_of(int pack) const {
    int spares = pack;
    rows.pitch.take_from(spares);
    return pack + spares;
  }

  /// A staged input's elements for one pack of the output.
  template <class In>
  __device__ In gather(const In* staged, const Spot& spot) const {
    const auto* elements = reinterpret_cast<const typename In::Bits*>(staged);
    const auto pitch = static_cast<int>(rows.pitch.divisor());
    int column = spot.along;
    int row = spot.across;
    In pack{};
    if (!columns.wraps) {
      SC_UNROLL
      for (int i = 0; i < In::width; ++i) pack.put(i, elements[column * (pitch + 1) + row + i * pitch]);
      return pack;
    }
    SC_UNROLL
    for (int i = 0; i < In::width; ++i) {
      if (i < spot.count) pack.put(i, elements[column * pitch + (column & -In::width) + row]);
      if (++column < columns.size) continue;
      column = 0;
      ++row;
    }
    return pack;
  }

  SideWalk columns;
  SideWalk rows;
  Indexer outer;
  Index count;
  int inputs;
  int slots = 0;  ///< Packs of shared memory.
  Array<Access, plan::max_operands> access{};
  Array<int, plan::max_operands> first_slot{};  ///< Negative for an operand that is not staged.
};

inline std::string_view tier_of(const plan::BlockTiling& tiling) {
  if (tiling.columns.wraps) return "tiles with narrow columns";
  if (tiling.rows.wraps) return "tiles with narrow rows";
  return tiling.columns.axes.size() + tiling.rows.axes.size() > 2 ? "tiles over several axes" : "tiles";
}

}  // namespace stridecheck::cuda
