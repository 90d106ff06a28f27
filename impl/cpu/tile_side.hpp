// One side of a tile: where each operand's cells lie along it.
#pragma once

#include "stridecheck/impl/cpu/grid.hpp"
#include "stridecheck/impl/cpu/scratch.hpp"
#include "stridecheck/impl/plan/tiling.hpp"

namespace stridecheck::cpu {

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

  Index first() const { return first_; }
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

}  // namespace stridecheck::cpu
