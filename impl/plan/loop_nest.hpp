// A call's operands as one set of nested loops, with nothing left of ranks, broadcasting or the op.
// Planning starts here, and knows no device.
#pragma once

#include <span>
#include <string>

#include "stridecheck/core/call.hpp"

namespace stridecheck::plan {

inline constexpr int max_operands = 4;

/// One number for each operand. Operand 0 is the output.
using PerOperand = std::array<Index, max_operands>;

struct Axis {
  Index extent = 1;
  PerOperand stride_bytes{};

  friend bool operator==(const Axis&, const Axis&) = default;
};

/// `tile` splits every axis in two.
using Axes = InlineVector<Axis, 2 * max_rank>;

/// 0 along an axis that a view lacks or does not move on.
inline Index stride_bytes(const View& view, int axis) {
  const bool repeats = axis < 0 || axis >= view.rank() || view.shape[axis] == 1;
  return repeats ? 0 : view.strides[axis] * view.element_bytes();
}

struct LoopNest {
  int operands = 0;
  std::array<std::byte*, max_operands> origin{};
  PerOperand element_bytes{};
  Axes axes;  ///< Innermost first.

  /// The operand's strides are left for the caller to fill in.
  void add_operand(const View& view) {
    origin[operands] = view.bytes();
    element_bytes[operands++] = view.element_bytes();
  }
  Index count() const;
};

/// Walks an axis from its other end. `origin` holds the addresses or byte offsets of the first operands.
template <class Position, std::size_t Operands>
void flip(Axis& axis, std::array<Position, Operands>& origin) {
  for (std::size_t k = 0; k < Operands; ++k) {
    origin[k] += axis.stride_bytes[k] * (axis.extent - 1);
    axis.stride_bytes[k] = -axis.stride_bytes[k];
  }
}

/// How far an operand moves in one step, for sorting. Broadcast axes and unit axes come last.
inline Index pace(const Axis& axis, int operand) {
  return axis.stride_bytes[operand] == 0 || axis.extent == 1 ? max_size
                                                             : std::abs(axis.stride_bytes[operand]);
}

inline void sort_by_pace(Axes& axes, int operand) {
  axes.sort([operand](const Axis& a, const Axis& b) { return pace(a, operand) < pace(b, operand); });
}

/// Makes one operand's strides positive, and sorts by its pace.
template <class Position, std::size_t Operands>
void arrange(Axes& axes, int operand, std::array<Position, Operands>& origin) {
  for (Axis& axis : axes) {
    if (axis.stride_bytes[operand] < 0) flip(axis, origin);
  }
  sort_by_pace(axes, operand);
}

Index volume(std::span<const Axis> axes);

/// For views of one shape, the output first.
LoopNest nest_of(std::span<const View> views);

/// For a valid call of an elementwise op, permute or tile.
LoopNest nest_of(const Call& call);

/// Drops unit axes, makes the strides of operand `lead` positive and ascending, and merges axes
/// that are neighbours in every operand. At least one axis is left. The nest must not be empty.
void simplify(LoopNest& nest, int lead = 0);

/// Merges neighbouring axes, and keeps their order.
void merge_neighbours(Axes& axes);

/// "4096:(4,16384) 8:(16384,4)"
std::string to_string(std::span<const Axis> axes, int operands);

/// Counts through a set of axes, innermost first, and keeps each operand's byte offset.
class Odometer {
 public:
  Odometer(std::span<const Axis> axes, Index position) : axes_(axes) {
    for (std::size_t i = 0; i < axes.size() && position > 0; ++i) {
      index_[i] = position % axes[i].extent;
      position /= axes[i].extent;
      move(axes[i], index_[i]);
    }
  }

  const PerOperand& offsets() const { return offsets_; }

  void advance() {
    for (std::size_t i = 0; i < axes_.size(); ++i) {
      if (++index_[i] < axes_[i].extent) {
        move(axes_[i], 1);
        return;
      }
      move(axes_[i], 1 - axes_[i].extent);
      index_[i] = 0;
    }
  }

 private:
  void move(const Axis& axis, Index steps) {
    for (int k = 0; k < max_operands; ++k) offsets_[k] += steps * axis.stride_bytes[k];
  }

  std::span<const Axis> axes_;
  std::array<Index, std::size_t{2} * max_rank> index_{};
  PerOperand offsets_{};
};

}  // namespace stridecheck::plan
