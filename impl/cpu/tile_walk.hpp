// Steps through the tiles of a tiling, and says where each operand's cells lie in the current one.
#pragma once

#include "stridecheck/impl/cpu/grid.hpp"
#include "stridecheck/impl/cpu/scratch.hpp"
#include "stridecheck/impl/plan/tiling.hpp"

namespace stridecheck::cpu {

/// The rows or the columns.
class TileSide {
 public:
  TileSide(std::span<const plan::Axis> axes, Index tile_cells, int operands, Scratch& scratch)
      : axes_(axes), cells_(plan::volume(axes)), tile_cells_(tile_cells) {
    for (int k = 0; k < operands; ++k) {
      if (const std::optional<Index> step = plan::uniform_step(axes, k)) {
        steps_[k] = *step;
      } else {
        tables_[k] = scratch.take<Index>(tile_cells);
        has_tables_ = true;
      }
    }
  }

  Index tiles() const { return divide_up(cells_, tile_cells_); }

  void select(Index tile) {
    if (tile * tile_cells_ == first_) return;
    first_ = tile * tile_cells_;
    if (!has_tables_) return;
    plan::Odometer cell(axes_, first_);
    for (Index i = 0, count = size(); i < count; ++i, cell.advance()) {
      for (int k = 0; k < plan::max_operands; ++k) {
        if (tables_[k] != nullptr) tables_[k][i] = cell.offsets()[k];
      }
    }
  }

  Index size() const { return std::min(tile_cells_, cells_ - first_); }
  /// What offsets() are counted from.
  Index start(int operand) const { return first_ * steps_[operand]; }
  Offsets offsets(int operand) const { return {steps_[operand], tables_[operand]}; }
  /// Two tiles with the same key have the same offsets().
  Index key(int operand) const { return tables_[operand] != nullptr ? first_ : 0; }

 private:
  std::span<const plan::Axis> axes_;
  Index cells_;
  Index tile_cells_;
  Index first_ = -1;
  plan::PerOperand steps_{};
  std::array<Index*, plan::max_operands> tables_{};
  bool has_tables_ = false;
};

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
