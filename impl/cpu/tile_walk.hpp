// Steps through the tiles of a tiling, and says where each operand's cells lie in the current one.
#pragma once

#include "stridecheck/impl/cpu/tile_side.hpp"

namespace stridecheck::cpu {

class TileWalk {
 public:
  TileWalk(const plan::Tiling& tiling, Index first, Scratch& scratch)
      : tiling_(tiling),
        rows_(tiling.rows(), tiling.tile_rows, tiling.nest.operands, scratch),
        columns_(tiling.columns(), tiling.tile_columns, tiling.nest.operands, scratch),
        across_(columns_.tiles()),
        per_plane_(across_ * rows_.tiles()),
        planes_(plan::volume(tiling.outer())),
        plane_(tiling.outer_first ? first % planes_ : first / per_plane_),
        tile_(tiling.outer_first ? first / planes_ : first % per_plane_),
        outer_(tiling.outer(), plane_) {
    select();
  }

  /// After the last tile comes the first again.
  void advance() {
    const bool plane_moves = tiling_.outer_first || tile_ + 1 == per_plane_;
    const bool tile_moves = !tiling_.outer_first || plane_ + 1 == planes_;
    if (plane_moves) {
      outer_.advance();
      if (++plane_ == planes_) plane_ = 0;
    }
    if (tile_moves) {
      if (++tile_ == per_plane_) tile_ = 0;
      select();
    }
  }

  const TileSide& rows() const { return rows_; }
  const TileSide& columns() const { return columns_; }
  GridShape shape(int k) const { return {rows_.size(), columns_.size(), tiling_.cell_bytes(k)}; }
  Grid grid(int k) const {
    return {tiling_.nest.origin[k] + outer_.offsets()[k] + rows_.start(k) + columns_.start(k),
            rows_.offsets(k), columns_.offsets(k)};
  }

 private:
  void select() {
    rows_.select(across_ == 1 ? tile_ : tile_ / across_);
    columns_.select(across_ == 1 ? 0 : tile_ % across_);
  }

  const plan::Tiling& tiling_;
  TileSide rows_;
  TileSide columns_;
  Index across_;
  Index per_plane_;
  Index planes_;
  Index plane_;
  Index tile_;
  plan::Odometer outer_;
};

}  // namespace stridecheck::cpu
