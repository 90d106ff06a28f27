#include "stridecheck/impl/plan/tiling.hpp"

#include <cmath>

namespace stridecheck::plan {
namespace {

/// Of the axes from `first` on, the one along which an operand moves least, or -1 if it never moves.
int fastest_axis(const Axes& axes, int operand, int first) {
  int fastest = -1;
  for (int axis = first; axis < axes.size(); ++axis) {
    const Index stride = std::abs(axes[axis].stride_bytes[operand]);
    if (stride != 0 && (fastest < 0 || stride < std::abs(axes[fastest].stride_bytes[operand]))) {
      fastest = axis;
    }
  }
  return fastest;
}

/// An input whose fastest axis from `first` on is not the output's, or 0.
int find_dissenter(const LoopNest& nest, int first) {
  for (int k = 1; k < nest.operands; ++k) {
    if (nest.axes[first].stride_bytes[k] != 0 && fastest_axis(nest.axes, k, first) != first) return k;
  }
  return 0;
}

class Planner {
 public:
  Planner(Tiling& tiling, const TileLimits& limits) : tiling_(tiling), nest_(tiling.nest), limits_(limits) {
    for (int k = 0; k < nest_.operands; ++k) widest_ = std::max(widest_, nest_.element_bytes[k]);
  }

  void plan() {
    int dissenter = find_dissenter(nest_, 0);
    if (dissenter == 0 && shares_short_run()) {
      dissenter = find_dissenter(nest_, 1);
      if (dissenter != 0) {
        tiling_.cell = nest_.axes[0].extent;
        nest_.axes.erase(0);
      }
    }
    if (dissenter != 0) {
      plan_transposing(dissenter);
    } else {
      plan_agreeing();
    }
  }

 private:
  bool shares_short_run() const {
    const Axis& run = nest_.axes[0];
    return nest_.axes.size() > 2 && run.stride_bytes == nest_.element_bytes &&
           run.extent * widest_ < limits_.long_run_bytes;
  }

  Index cell_bytes() const { return tiling_.cell * widest_; }
  int first_outer() const { return tiling_.column_axes + tiling_.row_axes; }

  bool is_contiguous(std::span<const Axis> side, int operand) const {
    return uniform_step(side, operand) == tiling_.cell_bytes(operand);
  }

  void move_axis(int from, int to) { std::rotate(&nest_.axes[to], &nest_.axes[from], &nest_.axes[from] + 1); }

  /// The outer axis that carries on an operand's run along `side`, or -1. A side that is a cache
  /// line long already does not grow at the cost of another operand's run.
  int continuation(std::span<const Axis> side, int operand) const {
    const Index cells = volume(side);
    if (cells * cell_bytes() >= limits_.long_run_bytes || !is_contiguous(side, operand)) return -1;
    for (int axis = first_outer(); axis < nest_.axes.size(); ++axis) {
      const auto carries_on = [&](int k) {
        return nest_.axes[axis].stride_bytes[k] == cells * tiling_.cell_bytes(k);
      };
      if (!carries_on(operand)) continue;
      for (int k = 0; k < nest_.operands && cells * cell_bytes() >= cache_line_bytes; ++k) {
        if (is_contiguous(side, k) && !carries_on(k)) return -1;
      }
      return axis;
    }
    return -1;
  }

  void grow_sides(int dissenter) {
    while (true) {
      const int column = continuation(tiling_.columns(), 0);
      const int row = continuation(tiling_.rows(), dissenter);
      if (column >= 0 && (row < 0 || volume(tiling_.columns()) <= volume(tiling_.rows()))) {
        move_axis(column, tiling_.column_axes++);
      } else if (row >= 0) {
        move_axis(row, first_outer());
        ++tiling_.row_axes;
      } else {
        return;
      }
    }
  }

  /// Returns the bytes that one cell takes in all the staged operands together.
  Index choose_access() {
    const Index columns = volume(tiling_.columns());
    const bool short_rows = tiling_.row_axes > 0 && columns * cell_bytes() < limits_.short_run_bytes;
    Index staged_bytes = 0;
    for (int k = 0; k < nest_.operands; ++k) {
      Access& access = tiling_.access[k];
      const bool rows_adjoin = uniform_step(tiling_.rows(), k) == columns * tiling_.cell_bytes(k);
      if (is_contiguous(tiling_.columns(), k) && (!short_rows || rows_adjoin)) {
        access = Access::direct;
        continue;
      }
      const bool moves_along_columns = nest_.axes[0].stride_bytes[k] != 0;
      access = k != 0 && moves_along_columns && is_contiguous(tiling_.rows(), k) ? Access::transposed
                                                                                 : Access::gathered;
      staged_bytes += tiling_.cell_bytes(k);
    }
    return staged_bytes;
  }

  void plan_transposing(int dissenter) {
    move_axis(fastest_axis(nest_.axes, dissenter, 0), 1);
    if (nest_.axes[1].stride_bytes[dissenter] < 0) flip(nest_.axes[1], nest_.origin);
    tiling_.row_axes = 1;
    grow_sides(dissenter);
    const Index cells =
        std::max<Index>(limits_.transposing_bytes / std::max(choose_access(), cell_bytes()), 1);

    // Square, unless one side is short. Past a few long runs, a longer side only leaves the cache.
    const Index columns = volume(tiling_.columns());
    const Index rows = volume(tiling_.rows());
    const Index unit = std::max<Index>(cache_line_bytes / cell_bytes(), 1);
    const Index longest = std::clamp<Index>(8 * limits_.long_run_bytes / cell_bytes(), 1, max_table_cells);
    const auto side = static_cast<Index>(std::sqrt(static_cast<double>(cells)));
    const auto whole_units = [&](Index count) {
      return count > unit ? round_down(count, unit) : std::max<Index>(count, 1);
    };
    const Index wanted = columns <= side + side / 2 ? columns : whole_units(std::max(side, cells / rows));
    tiling_.tile_columns = even_part(columns, std::min(wanted, longest), unit);
    tiling_.tile_rows = even_part(rows, std::min(whole_units(cells / tiling_.tile_columns), longest), unit);
    shrink_for_other_dissenters();
  }

  /// An input that is fastest along a third axis takes one element from each cache line of a tile.
  /// With that axis next and a tile small enough, the lines are still cached for their other elements.
  void shrink_for_other_dissenters() {
    constexpr Index side = 32;
    for (int k = 1; k < nest_.operands; ++k) {
      const int fastest = fastest_axis(nest_.axes, k, 0);
      const auto jumps = [&](int axis) {
        return std::abs(nest_.axes[axis].stride_bytes[k]) >= cache_line_bytes;
      };
      if (fastest < first_outer() || jumps(fastest) || !jumps(0) || !jumps(tiling_.column_axes)) continue;
      move_axis(fastest, first_outer());
      tiling_.tile_columns = std::min(tiling_.tile_columns, side);
      tiling_.tile_rows = std::min(tiling_.tile_rows, side);
      tiling_.outer_first = true;
    }
  }

  void plan_agreeing() {
    const Index columns = nest_.axes[0].extent;
    const Index staged_cells = std::max<Index>(limits_.staging_bytes / widest_, 1);
    tiling_.row_axes = std::min(nest_.axes.size() - 1, 1);
    while (first_outer() < nest_.axes.size() && columns * volume(tiling_.rows()) < staged_cells / 4) {
      ++tiling_.row_axes;
    }
    const Index cells =
        choose_access() > 0 ? staged_cells : std::max<Index>(limits_.direct_bytes / widest_, 1);
    tiling_.tile_columns = std::min(columns, cells);
    tiling_.tile_rows = std::min({volume(tiling_.rows()), cells / tiling_.tile_columns, max_table_cells});
  }

  Tiling& tiling_;
  LoopNest& nest_;
  const TileLimits& limits_;
  Index widest_ = 1;
};

}  // namespace

std::optional<Index> uniform_step(std::span<const Axis> side, int operand) {
  if (side.empty()) return 0;
  for (std::size_t i = 1; i < side.size(); ++i) {
    if (side[i].stride_bytes[operand] != side[i - 1].stride_bytes[operand] * side[i - 1].extent) {
      return std::nullopt;
    }
  }
  return side.front().stride_bytes[operand];
}

Tiling plan_tiling(const LoopNest& nest, const TileLimits& limits) {
  Tiling tiling{nest};
  simplify(tiling.nest);
  Planner(tiling, limits).plan();
  return tiling;
}

std::string to_string(const Tiling& tiling) {
  constexpr std::array access_names{"direct", "transposed", "gathered"};
  const int operands = tiling.nest.operands;
  std::string text =
      fmt::format("cell {}, tile {}x{}, rows {{{}}}, columns {{{}}}, outer {{{}}},", tiling.cell,
                  tiling.tile_rows, tiling.tile_columns, to_string(tiling.rows(), operands),
                  to_string(tiling.columns(), operands), to_string(tiling.outer(), operands));
  for (int k = 0; k < operands; ++k) {
    text += fmt::format(" {}", access_names[static_cast<int>(tiling.access[k])]);
  }
  return text;
}

}  // namespace stridecheck::plan
