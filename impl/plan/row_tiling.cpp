#include "stridecheck/impl/plan/row_tiling.hpp"

#include <bit>

namespace stridecheck::plan {
namespace {

/// A shorter run of elements is not worth vectors of its own.
constexpr Index vector_run = 32;
/// Enough tasks to keep many threads busy.
constexpr Index wanted_tasks = 32;

bool prefers_terms(const RowTiling& tiling, int lead) {
  for (const int k : {operand::weight, operand::bias}) {
    const auto moves = [k](const Axis& axis) { return axis.stride_bytes[k] != 0; };
    if (tiling.origin[k] != nullptr && std::ranges::any_of(tiling.lanes.axes, moves)) return true;
  }
  const Index terms = volume(tiling.terms.axes);
  const Index lanes = volume(tiling.lanes.axes);
  if (std::min(terms, lanes) < vector_run / 2) return terms >= lanes;
  if (pace(tiling.terms.axes[0], lead) <= pace(tiling.lanes.axes[0], lead)) {
    // Where x has to be transposed anyway, short rows are better side by side.
    const bool agrees = pace(tiling.terms.axes[0], operand::x) <= pace(tiling.lanes.axes[0], operand::x);
    return terms >= std::min(lanes, agrees ? vector_run : most_terms_across + 1);
  }
  // Short runs of lanes have to be staged either way, and whole rows are then read only once.
  return tiling.lanes.axes[0].extent < vector_run / 2 && terms >= 4 * vector_run;
}

/// A power of two, for a reduction.
Index fold_for(const RowTiling& tiling) {
  const Axis& lanes = tiling.lanes.axes[0];
  const Axis& terms = tiling.terms.axes[0];
  if (lanes.extent == 1 || lanes.stride_bytes[operand::x] != tiling.element_bytes ||
      terms.stride_bytes[operand::x] != lanes.extent * tiling.element_bytes) {
    return 1;
  }
  const Index most = std::min({most_terms_across, max_block_lanes / 2 / lanes.extent, terms.extent / 16});
  const auto fold = static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(most)));
  return fold * lanes.extent >= 2 * vector_run ? fold : 1;
}

void take_first_axis(Side& side, Index steps) {
  side.tile = Extents::filled(side.axes.size(), 1);
  side.block = side.tile[0] = steps;
  side.blocks = tile_count(side.axes, side.tile);
}

/// Shapes the tile over the columns' axes and then the rows'.
class BlockChooser {
 public:
  BlockChooser(RowTiling& tiling, const TileLimits& limits)
      : tiling_(tiling),
        limits_(limits),
        size_(tiling.element_bytes),
        axes_(joined(tiling.columns().axes, tiling.rows().axes)),
        split_(tiling.columns().axes.size()),
        shape_(axes_, {tiling.reduces() && volume(tiling.terms.axes) > vector_run / 2 ? 0 : size_, size_}) {}

  /// A kernel that `overlaps_rows` is done with each row as it goes, and gains from many in a tile.
  void choose(bool overlaps_rows) {
    grow(overlaps_rows);
    shape_.even_out();
    keep(tiling_.along_terms ? tiling_.terms : tiling_.lanes, 0, split_);
    keep(tiling_.along_terms ? tiling_.lanes : tiling_.terms, split_, axes_.size());
  }

 private:
  void grow(bool overlaps_rows) {
    const bool along = tiling_.along_terms;
    // The gaps between elements take room in the cache too.
    const Index spread = std::clamp<Index>(footprint_bytes(axes_, operand::x, size_) / size_, 1, 4);
    const Index tile_bytes = limits_.cached_bytes / 2 / spread;
    const Index row_bytes = volume(tiling_.terms.axes) * size_;
    if (row_bytes * volume(tiling_.lanes.axes) <= 4 * limits_.staging_bytes) {
      shape_.fill(0, axes_.size(), [&](int axis) { return room(axis, tile_bytes); });
      return;
    }
    // A reduction reads long runs where they lie, and does not stage several to make them longer.
    Extents whole;
    for (const Axis& axis : tiling_.columns().axes) whole.push_back(axis.extent);
    const auto [axes, elements] = contiguous_start(axes_, whole, operand::x, size_);
    if (tiling_.reduces() && elements * size_ >= 2 * limits_.short_run_bytes) column_axes_ = axes;
    fill_columns(vector_run * size_);
    if (!along && volume(tiling_.terms.axes) <= most_terms_across) {
      shape_.fill(split_, axes_.size(), [](int) { return max_size; });
    }
    if (along && !tiling_.reduces() && row_bytes <= limits_.cached_bytes / 8) {
      // A whole row is read once, which is worth a tile that leaves L2.
      fill_columns(row_bytes);
      lengthen_runs(limits_.long_run_bytes / 2, 4 * limits_.cached_bytes);
    }
    lengthen_runs(limits_.long_run_bytes, tile_bytes);

    const Index rows = shape_.volume(split_);
    // A whole row is staged only once.
    const Index longest =
        row_bytes <= limits_.cached_bytes ? limits_.cached_bytes : limits_.cached_bytes / spread;
    const Index widest = along ? longest : 4 * limits_.long_run_bytes;
    fill_columns(rows == 1 ? widest : std::min(widest, tile_bytes / rows));
    // Four parts of a tile are four streams from memory. A tile that is also written stays in L1.
    const Index column_bytes = shape_.volume(0, split_) * size_;
    Index bytes = along && !tiling_.reduces() ? 2 * limits_.staging_bytes : tile_bytes;
    if (column_bytes <= 2 * limits_.staging_bytes) bytes = std::max(bytes, 4 * column_bytes);
    const auto is_direct = [&](int k) {
      return contiguous_start(axes_, shape_.extents(), k, size_).first >= split_;
    };
    if (overlaps_rows && along && column_bytes == row_bytes && is_direct(operand::x) &&
        (tiling_.reduces() || is_direct(operand::out))) {
      const Index most_rows =
          std::max(vector_run, (tiling_.reduces() ? 4 : 0) * limits_.cached_bytes / row_bytes);
      bytes = std::max(bytes, std::min(most_rows, volume(tiling_.lanes.axes) / wanted_tasks) * row_bytes);
    }
    shape_.fill(split_, axes_.size(), [&](int axis) { return room(axis, bytes); });
  }

  Index room(int axis, Index bytes) const {
    const bool is_column = axis < split_;
    if (is_column && axis >= column_axes_) return 1;
    Index most = max_block_lanes;
    if (is_column == tiling_.along_terms) most = is_column ? limits_.cached_bytes / size_ : most_terms_across;
    return std::min(shape_.steps_for(most, axis, is_column ? 0 : split_, is_column ? split_ : axes_.size()),
                    shape_.steps_for(bytes / size_, axis));
  }

  void fill_columns(Index bytes) {
    shape_.fill(0, split_, [&](int axis) { return room(axis, bytes * shape_.volume(split_)); });
  }

  void lengthen_runs(Index run_bytes, Index tile_bytes) {
    shape_.lengthen_runs(run_bytes, {tiling_.reduces() ? 4 : 1, 1, 1, 1},
                         [&](int axis) { return room(axis, tile_bytes); });
  }

  void keep(Side& side, int first, int last) const {
    side.tile = {shape_.extents().begin() + first, shape_.extents().begin() + last};
    side.block = shape_.volume(first, last);
    side.blocks = tile_count(side.axes, side.tile);
  }

  RowTiling& tiling_;
  const TileLimits& limits_;
  Index size_;
  Axes axes_;
  int split_;
  int column_axes_ = split_;  ///< Those that a tile may grow along.
  TileShape shape_;
};

class RouteChooser {
 public:
  RouteChooser(RowTiling& tiling, const RowPass& pass, const TileLimits& limits)
      : tiling_(tiling),
        pass_(pass),
        limits_(limits),
        size_(tiling.element_bytes),
        tile_(tiling.tile_axes()),
        rows_(whole_tile(tiling.rows().axes, tiling.rows().tile)),
        row_bytes_(tiling.columns().block * size_) {}

  void choose() {
    tiling_.routes[operand::x] = route_of_x();
    tiling_.routes[operand::out] = tiling_.reduces() ? route_of_results() : route_of_out();
    for (const int k : {operand::weight, operand::bias}) {
      if (tiling_.origin[k] != nullptr && !is_contiguous(tiling_.terms, k, pass_.parameter_bytes)) {
        tiling_.routes[k].access = Access::staged;
      }
    }
  }

 private:
  static bool is_contiguous(const Side& side, int k, Index element_bytes) {
    return contiguous_start(side.axes, side.tile, k, element_bytes).second == side.block;
  }

  bool is_cached() const { return pass_.residence == Residence::cache; }
  bool has_long_rows() const { return row_bytes_ >= 2 * limits_.long_run_bytes; }

  /// From each row of a tile to the next, if that is the same for all.
  std::optional<Index> row_step(int k) const {
    Axes own;
    for (const Axis& axis : rows_) own.push_back({axis.extent, {axis.stride_bytes[k]}});
    merge_neighbours(own);
    if (own.size() > 1) return std::nullopt;
    return own.empty() ? 0 : own[0].stride_bytes[0];
  }

  Route route_of_x() const {
    constexpr int k = operand::x;
    if (is_contiguous(tiling_.columns(), k, size_)) {
      const std::optional<Index> step = row_step(k);
      const bool is_plain =
          is_cached() ||
          (row_bytes_ * tiling_.fold >= 2 * limits_.short_run_bytes &&
           ((step && (has_long_rows() || step == row_bytes_)) || is_read_in_order(tile_, k, size_)));
      return {Access::direct, is_plain ? Prefetch::in_kernel : Prefetch::next_tile};
    }
    if (is_cached()) return {Access::staged};
    // The next tile would push a large one out of L2.
    const bool is_large = volume(tile_) * size_ > limits_.cached_bytes;
    return {Access::staged,
            is_plain_transpose(tile_, k, size_) && (is_large || is_read_in_order(tile_, k, size_))
                ? Prefetch::in_move
                : Prefetch::next_tile};
  }

  Access access_of_out() const {
    constexpr int k = operand::out;
    if (!is_contiguous(tiling_.columns(), k, size_)) return Access::staged;
    if (pass_.output != Output::streamable) return Access::direct;
    const std::optional<Index> step = row_step(k);
    if (has_long_rows() || (step && (tiling_.alignment(k) | *step | row_bytes_) % cache_line_bytes == 0)) {
      return Access::streamed;
    }
    // Short rows that lie end to end are gathered in a buffer, and streamed together.
    const bool is_one_long_run = step == row_bytes_ && row_bytes_ * volume(rows_) >= limits_.long_run_bytes;
    return is_one_long_run ? Access::staged_streamed : Access::direct;
  }

  Route route_of_out() const {
    const Access access = access_of_out();
    return {access,
            is_cached() || (!is_staged(access) && has_long_rows()) ? Prefetch::none : Prefetch::next_tile};
  }

  /// A reduction's results may be scattered, and are many where its rows are short.
  Route route_of_results() const {
    if (is_contiguous(tiling_.lanes, operand::out, size_)) return {};
    return {Access::staged,
            tiling_.terms.blocks == 1 && tiling_.lanes.blocks >= 16 ? Prefetch::next_tile : Prefetch::none};
  }

  RowTiling& tiling_;
  const RowPass& pass_;
  const TileLimits& limits_;
  Index size_;
  Axes tile_;
  Axes rows_;
  Index row_bytes_;
};

}  // namespace

Index RowTiling::alignment(int operand) const {
  return tile_alignment(lanes.axes, lanes.tile, operand, origin[operand]) |
         tile_alignment(terms.axes, terms.tile, operand, nullptr);
}

Axes RowTiling::tile_axes() const {
  return joined(whole_tile(columns().axes, columns().tile), whole_tile(rows().axes, rows().tile));
}

RowTiling plan_rows(const RowNest& nest, const RowPass& pass, const TileLimits& limits) {
  using Sweeps = RowTiling::Sweeps;
  RowTiling tiling{nest.origin, nest.element_bytes, {nest.lanes}, {nest.terms}};
  for (Side* side : {&tiling.lanes, &tiling.terms}) {
    arrange(side->axes, nest.lead, tiling.origin);
    merge_neighbours(side->axes);
    if (side->axes.empty()) side->axes.push_back({});
  }
  tiling.sweeps = nest.lead == operand::x ? Sweeps::summary : Sweeps::summary_and_result;
  if (tiling.reduces()) tiling.fold = fold_for(tiling);
  tiling.along_terms = tiling.fold == 1 && prefers_terms(tiling, nest.lead);
  tiling.residence = pass.residence;
  const bool fuses = pass.fusion == Fusion::either_way ||
                     pass.fusion == (tiling.along_terms ? Fusion::along_terms : Fusion::across_lanes);
  if (tiling.fold > 1) {
    take_first_axis(tiling.lanes, tiling.lanes.axes[0].extent);
    take_first_axis(tiling.terms,
                    even_part(tiling.terms.axes[0].extent, tiling.fold * most_terms_across, tiling.fold));
  } else {
    BlockChooser(tiling, limits).choose(fuses);
  }
  if (!tiling.reduces() && tiling.terms.blocks == 1 && fuses) {
    tiling.sweeps = Sweeps::fused;
  }
  const Index block_bytes = tiling.lanes.block * volume(tiling.terms.axes) * nest.element_bytes;
  Index worthwhile = divide_up(block_bytes, limits.cached_bytes);
  // One thread merges the segments, which takes a while where each has many lanes.
  if (!tiling.along_terms && worthwhile > 2) worthwhile = 2 * divide_up(worthwhile, 8);
  worthwhile = std::min(worthwhile, tiling.terms.blocks);
  tiling.segments = std::min(divide_up(wanted_tasks, tiling.lanes.blocks), worthwhile);
  RouteChooser(tiling, pass, limits).choose();
  return tiling;
}

std::string to_string(const RowTiling& tiling) {
  constexpr std::array sweeps{"summary", "summary and result", "fused"};
  std::string text = fmt::format(
      "{} {}: lanes {}; terms {}; segments {}", sweeps[static_cast<int>(tiling.sweeps)],
      tiling.along_terms ? "along terms" : "across lanes", to_string(tiling.lanes.axes, tiling.lanes.tile, 2),
      to_string(tiling.terms.axes, tiling.terms.tile, 2), tiling.segments);
  if (tiling.fold > 1) text += fmt::format("; fold {}", tiling.fold);
  for (int k = 0; k < max_operands; ++k) {
    if (tiling.origin[k] != nullptr) text += (k == 0 ? "; " : ", ") + to_string(tiling.routes[k]);
  }
  return text;
}

}  // namespace stridecheck::plan
