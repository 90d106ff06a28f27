#include "stridecheck/impl/plan/block_tiling.hpp"

#include <bit>

#include "stridecheck/impl/plan/tile_shape.hpp"

namespace stridecheck::plan {
namespace {

class Planner {
 public:
  Planner(const LoopNest& nest, Index tile_packs)
      : nest_(nest),
        width_(pack_width(nest)),
        cells_(tile_packs * width_),
        long_side_(Index{1} << std::bit_width(static_cast<std::uint64_t>(cells_)) / 2) {}

  std::optional<BlockTiling> plan() {
    const int row_axis = choose_staged();
    if (row_axis == 0) return std::nullopt;
    tiling_.outer = nest_.axes;
    take(tiling_.rows, row_axis);
    take(tiling_.columns, 0);
    extend(tiling_.columns, false);
    extend(tiling_.rows, true);
    // Most of a block would idle, and so few elements lie close together anyway.
    if (volume(tiling_.columns.axes) * volume(tiling_.rows.axes) < cells_ / 16) return std::nullopt;
    choose_sizes();
    for (int k = 0; k < nest_.operands; ++k) tiling_.vector[k] = is_vector(k);
    return tiling_;
  }

 private:
  /// Returns the fastest axis of the first input that disagrees.
  int choose_staged() {
    int row_axis = 0;
    for (int k = 1; k < nest_.operands; ++k) {
      const auto* fastest =
          std::ranges::min_element(nest_.axes, {}, [k](const Axis& axis) { return pace(axis, k); });
      const auto axis = static_cast<int>(fastest - nest_.axes.begin());
      if (axis == 0 || nest_.axes[0].stride_bytes[k] == 0) continue;
      if (row_axis == 0) row_axis = axis;
      tiling_.staged[k] = axis == row_axis;
    }
    return row_axis;
  }

  void take(TileSide& side, int axis) {
    side.axes.push_back(tiling_.outer[axis]);
    tiling_.outer.erase(axis);
  }

  bool continues(const TileSide& side, const Axis& axis, bool staged) const {
    for (int k = 0; k < nest_.operands; ++k) {
      if (tiling_.staged[k] == staged &&
          axis.stride_bytes[k] != side.axes[0].stride_bytes[k] * volume(side.axes)) {
        return false;
      }
    }
    return true;
  }

  /// A side of several tiles wastes little in its last one.
  void extend(TileSide& side, bool staged) {
    while (volume(side.axes) < 4 * long_side_) {
      const auto* next = std::ranges::find_if(
          tiling_.outer, [&](const Axis& axis) { return continues(side, axis, staged); });
      if (next == tiling_.outer.end()) return;
      take(side, static_cast<int>(next - tiling_.outer.begin()));
    }
  }

  void fit(TileSide& side, Index most) const {
    side.size =
        side.wraps ? volume(side.axes) : even_part(volume(side.axes), round_down(most, width_), width_);
    side.pitch = side.wraps ? side.size : round_up(side.size, width_);
  }

  void choose_sizes() {
    const auto wraps = [&](const TileSide& side, const TileSide& other, bool staged) {
      const Index extent = volume(side.axes);
      return extent % width_ != 0 && extent <= cells_ / long_side_ && other.axes.size() == 1 &&
             continues(side, other.axes[0], staged);
    };
    tiling_.columns.wraps = wraps(tiling_.columns, tiling_.rows, false);
    tiling_.rows.wraps = wraps(tiling_.rows, tiling_.columns, true);
    fit(tiling_.columns, long_side_);
    fit(tiling_.rows, cells_ / tiling_.columns.pitch);
    fit(tiling_.columns, cells_ / tiling_.rows.pitch);
  }

  bool is_vector(int k) const {
    const TileSide& own = tiling_.staged[k] ? tiling_.rows : tiling_.columns;
    const TileSide& other = tiling_.staged[k] ? tiling_.columns : tiling_.rows;
    const Index bytes = width_ * nest_.element_bytes[k];
    return own.axes[0].stride_bytes[k] == nest_.element_bytes[k] && is_aligned(nest_.origin[k], bytes) &&
           keeps_alignment(tiling_.outer, k, bytes) && (own.wraps || keeps_alignment(other.axes, k, bytes));
  }

  const LoopNest& nest_;
  Index width_;
  Index cells_;
  Index long_side_;
  BlockTiling tiling_;
};

}  // namespace

std::optional<BlockTiling> plan_block_tiles(const LoopNest& nest, Index tile_packs) {
  return Planner(nest, tile_packs).plan();
}

std::string to_string(const BlockTiling& tiling, int operands) {
  const auto side = [&](const TileSide& s) {
    return fmt::format("{}{} of {{{}}}", s.size, s.wraps ? " wrapping" : "", to_string(s.axes, operands));
  };
  return fmt::format("columns {}, rows {}, outer {{{}}}", side(tiling.columns), side(tiling.rows),
                     to_string(tiling.outer, operands));
}

}  // namespace stridecheck::plan
