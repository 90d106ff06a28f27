#include "stridecheck/impl/cpu/tiles/tile_move.hpp"

#include <bit>
#include <memory>

#include "stridecheck/impl/cpu/tiles/offset_table.hpp"

namespace stridecheck::cpu {
namespace {

constexpr int target = 0;
constexpr int source = 1;

/// A side this long makes light of the call for each grid, and of the patches that overlap at its end.
constexpr Index long_enough_side = 64;
/// Streamed lines are read a page at a time.
constexpr Index long_streamed_side = 1024;

/// A smaller grid takes less time than the call that moves it.
constexpr Index least_grid_bytes = 512;

constexpr Index most_two_pass_bytes = Index{512} << 10;

}  // namespace

void MovePass::take_from_outer(plan::Axes& side, int axis) {
  side.push_back(outer_[axis]);
  outer_.erase(axis);
}

void MovePass::set_grids(const plan::Axes& rows, const plan::Axes& columns) {
  for (const int k : {target, source}) {
    grids_[k] = {nullptr, offsets_along(rows, k, tables_[k].data()),
                 offsets_along(columns, k, tables_[2 + k].data())};
  }
  shape_.rows = plan::volume(rows);
  shape_.columns = plan::volume(columns);
}

/// The columns follow the target's run, and the rows the source's.
bool MovePass::plan_transpose(Index long_side) {
  const Index cell = shape_.cell_bytes;
  if (cell > 8 || !std::has_single_bit(static_cast<unsigned>(cell))) return false;
  const plan::Axes all = outer_;
  const auto starts = starts_;
  std::array<plan::Axes, 2> sides;
  const auto continuation = [&](int k) {
    const Index cells = plan::volume(sides[k]);
    for (int axis = 0; axis < outer_.size() && cells < long_side; ++axis) {
      const bool fits = sides[k].empty() || cells * outer_[axis].extent <= most_table_cells;
      if (fits && std::abs(outer_[axis].stride_bytes[k]) == cells * cell) return axis;
    }
    return -1;
  };
  for (;;) {
    const std::array next{continuation(target), continuation(source)};
    if (next[target] < 0 && next[source] < 0) break;
    const bool is_narrower = plan::volume(sides[target]) <= plan::volume(sides[source]);
    const int k = next[source] < 0 || (next[target] >= 0 && is_narrower) ? target : source;
    if (outer_[next[k]].stride_bytes[k] < 0) plan::flip(outer_[next[k]], starts_);
    take_from_outer(sides[k], next[k]);
  }
  set_grids(sides[source], sides[target]);
  if (can_transpose(grids_[target], grids_[source], shape_)) return true;
  outer_ = all;
  starts_ = starts;
  return false;
}

/// A cell at a time. The rows follow the source, so that its cache lines are used up while they are near.
void MovePass::plan_cells(Index long_side) {
  std::array<plan::Axes, 2> sides;
  for (const int k : {target, source}) {
    for (Index cells = 1; !outer_.empty() && cells < long_side;) {
      const auto* next =
          std::ranges::min_element(outer_, {}, [k](const plan::Axis& axis) { return pace(axis, k); });
      if (cells > 1 && cells * next->extent > most_table_cells) break;
      cells *= next->extent;
      take_from_outer(sides[k], static_cast<int>(next - outer_.begin()));
    }
  }
  set_grids(sides[source], sides[target]);
}

/// Of a planned grid, if the tile starts a line.
bool MovePass::has_whole_target_lines() const {
  const Grid& to = grids_[target];
  const bool is_transpose = shape_.cell_bytes < cache_line_bytes;
  Index bits = starts_[target] | shape_.cell_bytes * (is_transpose ? shape_.columns : 1);
  for (const plan::Axis& axis : outer_) bits |= axis.stride_bytes[target];
  for (Index row = 0; row < shape_.rows; ++row) bits |= to.rows[row];
  for (Index column = 0; column < shape_.columns && !is_transpose; ++column) bits |= to.columns[column];
  return bits % cache_line_bytes == 0;
}

/// For a planned transpose, as is the next.
bool MovePass::fills_patches() const {
  const Index side = std::min(shape_.rows, shape_.columns);
  const Index bytes = side * shape_.cell_bytes;
  if (shape_.rows * shape_.columns * shape_.cell_bytes < least_grid_bytes) return false;
  return (bytes >= 16 && (side >= 7 || bytes % 16 == 0)) ||
         splits_or_weaves(grids_[target], grids_[source], shape_);
}

MovePass::Method MovePass::choose_patches(plan::Patches patches) {
  if (patches == plan::Patches::vectors ||
      std::min(shape_.rows, shape_.columns) * shape_.cell_bytes < cache_line_bytes) {
    return Method::transpose;
  }
  // A line transpose takes two tables or none.
  Offsets& rows = grids_[target].rows;
  Offsets& columns = grids_[source].columns;
  const auto list = [](Offsets& offsets, Index count, Index* table) {
    table[0] = 0;
    extend_table(table, 1, count, offsets.step);
    offsets = {0, table};
  };
  if ((rows.table == nullptr) != (columns.table == nullptr)) {
    if (std::max(shape_.rows, shape_.columns) > most_table_cells) return Method::transpose;
    if (rows.table == nullptr) list(rows, shape_.rows, tables_[target].data());
    if (columns.table == nullptr) list(columns, shape_.columns, tables_[2 + source].data());
  }
  return patches == plan::Patches::streamed_lines && has_whole_target_lines() ? Method::streamed_lines
                                                                              : Method::line_transpose;
}

/// Only planning a method tells whether it suits, so the one that is chosen is left planned.
MovePass::Method MovePass::choose_method(Index element_bytes, Means means) {
  const Index cell = shape_.cell_bytes;
  const bool streams = means.patches == plan::Patches::streamed_lines;
  // The grid mover spreads and reverses by itself.
  const bool is_line =
      !outer_.empty() && cell == element_bytes && outer_[0].stride_bytes[target] == cell &&
      outer_[0].extent * cell >= 64 &&
      (outer_[0].stride_bytes[source] == 0 || (outer_[0].stride_bytes[source] == -cell && cell > 1));
  if (is_line || cell >= cache_line_bytes) {
    plan_cells(streams ? long_enough_side : long_enough_side / 4);
    return streams && !is_line && has_whole_target_lines() ? Method::streamed_lines : Method::wide_cells;
  }
  plan::Axes axes = outer_;
  const auto starts = starts_;
  const bool transposes = plan_transpose(streams ? long_streamed_side : long_enough_side);
  if (transposes && means.permutes && interleave_.plan(grids_[target], grids_[source], shape_))
    return Method::interleave;
  // The hardware does not prefetch for masked loads and stores, which only narrow cells and short sides make
  // up for.
  const bool permutes = transposes ? !fills_patches() : cell < 4 || means.residence == plan::Residence::cache;
  if (means.permutes && permutes && permutation_.plan(axes, element_bytes, cell)) {
    outer_ = axes;
    starts_ = starts;
    return Method::permutation;
  }
  if (transposes) return choose_patches(means.patches);
  if (means.shuffles && cell < shuffle_bytes && shuffle_.plan(outer_, cell)) return Method::shuffle;
  plan_cells(long_enough_side / 4);
  return cell >= 8 ? Method::wide_cells : Method::narrow_cells;
}

void MovePass::plan(plan::Axes axes, Index element_bytes, Means means) {
  starts_ = {};
  plan::arrange(axes, target, starts_);
  merge_neighbours(axes);
  Index cell = element_bytes;
  if (!axes.empty() && axes[0].stride_bytes[target] == cell && axes[0].stride_bytes[source] == cell) {
    cell *= axes[0].extent;
    axes.erase(0);
  }
  outer_ = axes;
  shape_.cell_bytes = cell;
  method_ = choose_method(element_bytes, means);
}

void MovePass::run(const Movers& movers, std::byte* to, const std::byte* from, Prefetcher& ahead,
                   bool stream) const {
  if (method_ == Method::permutation) {
    permutation_.run(to + starts_[target], from + starts_[source], outer_, ahead);
    return;
  }
  const int own_axes = method_ == Method::shuffle ? std::min(outer_.size(), 1) : 0;
  const std::span<const plan::Axis> outer = std::span(outer_).subspan(own_axes);
  plan::Odometer position(outer, 0);
  for (Index left = plan::volume(outer); left > 0; --left, position.advance()) {
    std::array<Grid, 2> grids = grids_;
    grids[target].base = to + starts_[target] + position.offsets()[target];
    grids[source].base = const_cast<std::byte*>(from) + starts_[source] + position.offsets()[source];
    if (method_ == Method::shuffle) {
      movers.shuffle(grids[target].base, grids[source].base, shuffle_,
                     own_axes > 0 ? outer_[0] : plan::Axis{}, ahead);
    } else if (method_ == Method::interleave) {
      interleave_.run(grids[target].base, grids[source].base, ahead);
    } else if (method_ == Method::line_transpose ||
               (method_ == Method::streamed_lines &&
                reinterpret_cast<std::intptr_t>(to) % cache_line_bytes == 0)) {
      movers.move_lines(grids[target], grids[source], shape_, method_ == Method::streamed_lines, ahead);
    } else if (stream) {
      for (Index row = 0; row < shape_.rows; ++row) {
        for (Index column = 0; column < shape_.columns; ++column) {
          movers.copy(grids[target].row(row) + grids[target].columns[column],
                      grids[source].row(row) + grids[source].columns[column], shape_.cell_bytes, true, ahead);
        }
      }
    } else {
      movers.move(grids[target], grids[source], shape_, ahead);
    }
  }
}

TileMove::TileMove(const Options& options, Index element_bytes, Index most_elements, Scratch& scratch,
                   plan::Residence residence, plan::Patches patches)
    : movers_(movers(options.instruction_set)),
      limits_(options.tuning.tiles),
      means_{movers_.shuffle != nullptr, Permutation::is_available(options.instruction_set), residence,
             patches},
      element_bytes_(element_bytes),
      passes_(scratch.take<MovePass>(2)) {
  std::uninitialized_default_construct_n(passes_, 1);
  if (repays_planning(most_elements) && most_elements * element_bytes <= most_two_pass_bytes &&
      element_bytes <= 4) {
    std::uninitialized_default_construct_n(passes_ + 1, 1);
    between_ = scratch.take(2 * most_elements * element_bytes);
  }
}

void TileMove::plan_pass(int pass, const plan::Axes& tile) {
  MovePass::Means means = means_;
  if (!repays_planning(plan::volume(tile))) means.shuffles = means.permutes = false;
  passes_[pass].plan(tile, element_bytes_, means);
}

void TileMove::plan(const plan::Axes& tile) {
  plan_pass(0, tile);
  has_two_passes_ = false;
  if (!passes_[0].is_fast() && between_ != nullptr) {
    has_two_passes_ = plan_two_passes(tile);
    if (!has_two_passes_) plan_pass(0, tile);
  }
  work_bytes_ = plan::volume(tile) * element_bytes_ * (has_two_passes_ ? 2 : 1);
}

/// Through a buffer in the order of the side that has gaps, or else with the longest axis first, which either
/// side can be transposed to.
bool TileMove::plan_two_passes(plan::Axes tile) {
  constexpr int buffer = 2;
  if (!repays_planning(plan::volume(tile))) return false;
  // Nothing but single stores can leave a target's gaps alone.
  const bool scatters = plan::footprint_bytes(tile, target, element_bytes_) > element_bytes_;
  plan::sort_by_pace(tile, scatters ? target : source);
  if (scatters && std::abs(tile[0].stride_bytes[source]) < cache_line_bytes && tile[0].extent >= 16) {
    return false;
  }
  for (const bool longest_first : {false, true}) {
    if (longest_first) {
      plan::Axis* longest = std::ranges::max_element(tile, {}, &plan::Axis::extent);
      std::rotate(tile.begin(), longest, longest + 1);
    }
    const Index row_bytes = tile[0].extent * element_bytes_;
    lay_out(tile, buffer, element_bytes_, 1, uncrowded_pitch(row_bytes));
    plan_pass(0, between(tile, buffer, source));
    if (!passes_[0].is_fast()) continue;
    plan_pass(1, between(tile, target, buffer));
    if (scatters || passes_[1].is_fast()) return true;
  }
  return false;
}

void TileMove::run(std::byte* to, const std::byte* from, Prefetcher& ahead, bool stream) const {
  if (has_two_passes_) passes_[0].run(movers_, between_, from, ahead, false);
  const MovePass& last = passes_[has_two_passes_ ? 1 : 0];
  last.run(movers_, to, has_two_passes_ ? between_ : from, ahead,
           stream && last.cell_bytes() >= limits_.least_streamed_bytes());
}

std::string to_string(const TileMove& move) {
  constexpr std::array names{"transpose", "line transpose", "streamed lines", "interleave",
                             "shuffle",   "permutation",    "wide cells",     "narrow cells"};
  const auto name = [&](int pass) { return names[static_cast<int>(move.passes_[pass].method())]; };
  return move.has_two_passes_ ? fmt::format("{} and {}", name(0), name(1)) : name(0);
}

plan::Axes between(plan::Axes tile, int to, int from) {
  for (plan::Axis& axis : tile) axis.stride_bytes = {axis.stride_bytes[to], axis.stride_bytes[from]};
  return tile;
}

void lay_out(plan::Axes& tile, int operand, Index element_bytes, int row_axes, Index pitch) {
  Index stride = element_bytes;
  for (int axis = 0; axis < tile.size(); ++axis) {
    if (axis == row_axes) stride = pitch;
    tile[axis].stride_bytes[operand] = stride;
    stride *= tile[axis].extent;
  }
}

}  // namespace stridecheck::cpu
