// Where one tile of some axes lies, and its shape.
#pragma once

#include "stridecheck/impl/plan/tile_shape.hpp"

namespace stridecheck::cpu {

class TileCursor {
 public:
  /// Tiles are numbered along `first_axis`, and then along the others in order.
  TileCursor(std::span<const plan::Axis> axes, const plan::Extents& tile, int first_axis = 0)
      : axes_(axes), tile_(tile) {
    for (int turn = 0; turn < tile.size(); ++turn) {
      const int axis = turn == 0 ? first_axis : turn - (turn <= first_axis ? 1 : 0);
      if (tile[axis] < axes[axis].extent) cuts_.push_back({axis, divide_up(axes[axis].extent, tile[axis])});
    }
  }

  /// After the last tile comes the first again.
  void select(Index number) {
    if (number == number_) return;
    number_ = number;
    offsets_ = {};
    shape_ = 0;
    for (const auto& [axis, tiles] : cuts_) {
      const Index first = number % tiles * tile_[axis];
      number /= tiles;
      firsts_[axis] = first;
      for (int k = 0; k < plan::max_operands; ++k) offsets_[k] += first * axes_[axis].stride_bytes[k];
      if (first + tile_[axis] > axes_[axis].extent) shape_ |= 1 << axis;
    }
  }

  Index number() const { return number_; }
  Index first(int axis) const { return firsts_[axis]; }
  const plan::PerOperand& offsets() const { return offsets_; }
  /// Equal for tiles of one shape, and never negative.
  int shape() const { return shape_; }

  /// With the tile's own extents.
  plan::Axes axes() const {
    plan::Axes own(axes_.data(), axes_.data() + axes_.size());
    for (const auto& [axis, tiles] : cuts_) {
      own[axis].extent = (shape_ >> axis & 1) != 0 ? own[axis].extent % tile_[axis] : tile_[axis];
    }
    return own;
  }

 private:
  struct Cut {
    int axis;
    Index tiles;
  };

  std::span<const plan::Axis> axes_;
  const plan::Extents& tile_;
  InlineVector<Cut, plan::most_tile_axes> cuts_;
  Index number_ = -1;
  std::array<Index, plan::most_tile_axes> firsts_{};
  plan::PerOperand offsets_{};
  int shape_ = 0;
};

}  // namespace stridecheck::cpu
