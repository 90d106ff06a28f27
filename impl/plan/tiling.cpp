#include "stridecheck/impl/plan/tiling.hpp"

namespace stridecheck::plan {
namespace {

using Shape = Tiling::Shape;

/// Lines this far apart compete for a few cache sets and memory banks.
constexpr bool is_crowded(Index stride_bytes) { return stride_bytes % 2048 == 0; }

class Planner {
 public:
  Planner(Tiling& tiling, const Pass& pass, const TileLimits& limits)
      : tiling_(tiling),
        nest_(tiling.nest),
        pass_(pass),
        limits_(limits),
        shape_(nest_.axes, nest_.element_bytes) {
    for (int k = 0; k < nest_.operands; ++k) widest_ = std::max(widest_, nest_.element_bytes[k]);
  }

  void plan() {
    for (int k = 1; k < nest_.operands; ++k) {
      if (pass_.arithmetic == Arithmetic::on_spans_or_constants && nest_.axes[0].stride_bytes[k] == 0 &&
          nest_.axes[0].extent * widest_ >= limits_.long_run_bytes) {
        access(k) = Access::constant;
      }
    }
    tiling_.shape = choose_shape();
    if (tiling_.shape == Shape::pages) {
      cut_pages();
      return;
    }
    if (suits_steps()) {
      cut_stepped_runs();
      return;
    }
    if (tiling_.shape == Shape::strips) tiling_.patches = Patches::lines;
    const Index one_tile = transposes() ? limits_.cached_bytes * 2 / 3 : 4 * limits_.staging_bytes;
    if (nest_.count() * widest_ <= one_tile) {
      fill(one_tile);
    } else if (tiling_.shape == Shape::strips) {
      cut_strips();
    } else {
      lengthen_runs();
    }
    fill(limits_.staging_bytes);
    choose_staging();
    if (!any_operand([&](int k) { return is_staged(access(k)); })) fill(limits_.direct_bytes);
    shape_.even_out();
    choose_staging();
    choose_spans();
    choose_walk();
    if (pass_.residence == Residence::memory) choose_prefetch();
    if (suits_drain()) {
      access(0) = Access::staged_streamed;
      access(1) = Access::moved;
    } else if (pass_.arithmetic == Arithmetic::none && can_move_straight()) {
      access(0) = Access::direct;
      access(1) = Access::moved;
    }
  }

 private:
  Access& access(int k) const { return tiling_.routes[k].access; }
  bool transposes() const { return tiling_.shape != Shape::runs; }

  bool any_operand(auto has) const {
    for (int k = 0; k < nest_.operands; ++k) {
      if (has(k)) return true;
    }
    return false;
  }

  const Axis& fastest_axis(int k) const {
    return *std::ranges::min_element(nest_.axes, {}, [k](const Axis& axis) { return pace(axis, k); });
  }

  bool is_transposed(int k) const {
    return pace(nest_.axes[0], k) < max_size && pace(fastest_axis(k), k) < pace(nest_.axes[0], k);
  }

  /// Whether an operand has a cache line or more, without gaps, along this axis.
  bool has_lines(const Axis& axis, int k) const {
    return pace(axis, k) == nest_.element_bytes[k] &&
           axis.extent * nest_.element_bytes[k] >= cache_line_bytes;
  }

  Shape choose_shape() const {
    const bool any_transposed = any_operand([&](int k) { return is_transposed(k); });
    if (pass_.has_line_patches && suits_pages(any_transposed)) return Shape::pages;
    if (!any_transposed) return Shape::runs;
    return pass_.has_line_patches && suits_strips() ? Shape::strips : Shape::boxes;
  }

  bool suits_pages(bool any_transposed) const {
    const Axis& first = nest_.axes[0];
    const Index run_bytes = first.extent * widest_;
    if (pass_.arithmetic != Arithmetic::none || pass_.output != Output::streamable || !has_lines(first, 0) ||
        nest_.axes.size() == 1) {
      return false;
    }
    Index bits = reinterpret_cast<std::intptr_t>(nest_.origin[0]) | run_bytes;
    for (int axis = 1; axis < nest_.axes.size(); ++axis) bits |= nest_.axes[axis].stride_bytes[0];
    if (bits % cache_line_bytes != 0) return false;
    if (!any_transposed) {
      // Short runs that change places are a transpose of wide cells.
      const Axis& second = nest_.axes[1];
      const auto comes_sooner = [&](const Axis& axis) { return pace(axis, 1) < pace(second, 1); };
      return first.stride_bytes[1] == widest_ && run_bytes < limits_.long_run_bytes &&
             !is_crowded(second.stride_bytes[1]) &&
             std::any_of(nest_.axes.begin() + 2, nest_.axes.end(), comes_sooner);
    }
    // A square of narrow elements has too many lines for one cache set.
    const Axis& down = fastest_axis(1);
    return has_lines(down, 1) &&
           (widest_ >= 4 || !(is_crowded(down.stride_bytes[0]) || is_crowded(first.stride_bytes[1])));
  }

  bool suits_strips() const {
    const Axis& first = nest_.axes[0];
    const bool in_cache = pass_.residence == Residence::cache;
    // Beside streamed stores, lines that are read one by one come too slowly.
    if (!in_cache && pass_.output != Output::updated) return false;
    return !any_operand([&](int k) {
      if (!is_transposed(k)) return first.stride_bytes[k] != 0 && !has_lines(first, k);
      const Axis& down = fastest_axis(k);
      const bool is_short = std::min(first.extent, down.extent) * widest_ < limits_.long_run_bytes;
      return !has_lines(down, k) || is_crowded(first.stride_bytes[k]) || (is_short && !in_cache);
    });
  }

  bool is_stepped(int k) const {
    return access(k) != Access::constant && nest_.axes[0].stride_bytes[k] != nest_.element_bytes[k];
  }

  /// For long runs, with steps that vectors take, or elements wide enough to take one by one.
  bool suits_steps() const {
    const Axis& first = nest_.axes[0];
    const bool in_cache = pass_.residence == Residence::cache;
    const auto is_slow = [&](int k) {
      const Index size = nest_.element_bytes[k];
      const Index step = first.stride_bytes[k];
      return is_stepped(k) && step != 2 * size && (size < 4 || step <= 0 || (k > 0 && in_cache));
    };
    return tiling_.shape == Shape::runs && pass_.arithmetic != Arithmetic::none &&
           first.extent * widest_ >= (in_cache ? 1 : 6) * limits_.long_run_bytes &&
           any_operand([&](int k) { return is_stepped(k); }) && !any_operand(is_slow);
  }

  void cut_stepped_runs() {
    fill(limits_.direct_bytes);
    shape_.even_out();
    tiling_.tile = shape_.extents();
    for (int k = 0; k < nest_.operands; ++k) {
      if (is_stepped(k)) access(k) = Access::stepped;
    }
    if (pass_.output == Output::streamable && !is_stepped(0)) access(0) = Access::streamed;
    choose_walk();
  }

  void cut_pages() {
    shape_.lengthen_runs(4 * limits_.long_run_bytes, {1, 1}, [](int) { return max_size; });
    shape_.even_out();
    tiling_.tile = shape_.extents();
    tiling_.patches = Patches::streamed_lines;
    tiling_.routes = {Route{Access::streamed}, Route{Access::moved, Prefetch::in_move}};
    choose_walk();
  }

  void cut_strips() {
    const Index run_bytes = 16 * limits_.long_run_bytes;
    Index bytes = 0;
    PerOperand ease{};
    for (int k = 0; k < nest_.operands; ++k) {
      ease[k] = is_transposed(k) ? divide_up(run_bytes, cache_line_bytes) : 1;
      if (is_transposed(k)) bytes += nest_.element_bytes[k];
    }
    const auto room = [&](int axis) { return shape_.steps_for(limits_.cached_bytes / bytes, axis); };
    shape_.lengthen_runs(cache_line_bytes, {1, 1, 1, 1}, room);
    shape_.lengthen_runs(run_bytes, ease, room);
  }

  bool is_cached(int k) const {
    return stored_bytes(nest_.axes, k, nest_.element_bytes[k]) <= limits_.cached_bytes;
  }

  /// The runs of an operand matter less the more often it is used, but a transpose needs a vector's worth.
  Index ease_of(int k) const {
    const Index uses = nest_.count() / stored_bytes(nest_.axes, k, 1);
    return std::min<Index>(is_cached(k) && uses > 1 ? max_size : uses,
                           nest_.axes[0].stride_bytes[k] == 0 ? 4096 : 32);
  }

  bool has_aligned_rows() const {
    Index bits = reinterpret_cast<std::intptr_t>(nest_.origin[0]);
    for (const Axis& axis : nest_.axes) {
      bits |= axis.stride_bytes[0] >= limits_.short_run_bytes ? axis.stride_bytes[0] : 0;
    }
    return bits % cache_line_bytes == 0;
  }

  bool is_read_in_rows(int k) const {
    const auto is_long = [&](int operand) {
      const Axis& first = nest_.axes[0];
      return first.stride_bytes[operand] == nest_.element_bytes[operand] &&
             first.extent * widest_ >= limits_.long_run_bytes;
    };
    return pass_.output == Output::updated && is_long(0) && is_long(k);
  }

  /// Unless operands are read in rows, the cache holds this tile, its staged copy and the next.
  void lengthen_runs() {
    Index bytes = 0;
    // The lines at the ends of a run cannot be streamed unless they are whole.
    const Index bias = pass_.output == Output::streamable && transposes() && !has_aligned_rows() ? 4 : 1;
    PerOperand ease{};
    for (int k = 0; k < nest_.operands; ++k) {
      ease[k] = ease_of(k) * (k > 0 ? bias : 1);
      if (!is_read_in_rows(k)) bytes += footprint_bytes(nest_.axes, k, nest_.element_bytes[k]);
    }
    const Index room = is_read_in_rows(0) ? limits_.cached_bytes : limits_.cached_bytes * 3 / 8;
    const Index elements = std::max<Index>(room / std::max(bytes, widest_), 1);
    shape_.lengthen_runs(2 * bias * limits_.long_run_bytes, ease,
                         [&](int axis) { return shape_.steps_for(elements, axis); });
    // Where three orders meet, runs of a line or two cost more than a tile that spills into L3.
    shape_.lengthen_runs(4 * bias * limits_.short_run_bytes, ease, [&](int axis) {
      return shape_.steps_for(elements * 2 * limits_.cached_bytes / room, axis);
    });
  }

  void fill(Index bytes) {
    shape_.fill(0, nest_.axes.size(), [&](int axis) { return shape_.steps_for(bytes / widest_, axis); });
  }

  Index contiguous_elements(int k) const {
    return contiguous_start(nest_.axes, shape_.extents(), k, nest_.element_bytes[k]).second;
  }

  /// An input with runs shorter than the output's is staged too where they would not be whole cache lines.
  void choose_staging() {
    for (int k = 0; k < nest_.operands; ++k) {
      if (access(k) == Access::constant) continue;
      const Index elements = contiguous_elements(k);
      const bool is_ragged = elements < contiguous_elements(0) &&
                             elements * widest_ < limits_.long_run_bytes &&
                             elements * nest_.element_bytes[0] % cache_line_bytes != 0;
      const bool is_short = elements * widest_ < limits_.short_run_bytes && elements < shape_.volume();
      const bool has_gaps = nest_.axes[0].stride_bytes[k] != nest_.element_bytes[k];
      access(k) = is_short || is_ragged || has_gaps ? Access::staged : Access::direct;
    }
  }

  void choose_spans() {
    tiling_.tile = shape_.extents();
    tiling_.span_axes = nest_.axes.size();
    for (int k = 0; k < nest_.operands; ++k) {
      if (is_staged(access(k))) continue;
      const int axes = access(k) == Access::constant
                           ? 1
                           : contiguous_start(nest_.axes, tiling_.tile, k, nest_.element_bytes[k]).first;
      tiling_.span_axes = std::min(tiling_.span_axes, axes);
    }
    // A transpose into rows this far apart would crowd a few cache sets. Between spans there can be padding.
    for (int axes = 1; transposes() && axes < tiling_.span_axes; ++axes) {
      if (shape_.volume(0, axes) * widest_ % (2 * limits_.short_run_bytes) == 0) tiling_.span_axes = axes;
    }
    const Index bytes = tiling_.span_elements() * nest_.element_bytes[0];
    if (pass_.output == Output::streamable && access(0) == Access::direct &&
        bytes >= (spans_are_aligned() ? limits_.short_run_bytes : limits_.least_streamed_bytes())) {
      access(0) = Access::streamed;
    }
  }

  bool spans_are_aligned() const {
    Index bits =
        reinterpret_cast<std::intptr_t>(nest_.origin[0]) | tiling_.span_elements() * nest_.element_bytes[0];
    for (int axis = tiling_.span_axes; axis < nest_.axes.size(); ++axis) {
      bits |= nest_.axes[axis].stride_bytes[0];
    }
    return bits % cache_line_bytes == 0;
  }

  /// On along the runs that are read, since the hardware has already begun to fetch them.
  void choose_walk() {
    std::array<Index, most_tile_axes> votes{};
    for (int k = 0; k < nest_.operands; ++k) {
      const int axis = shape_.run_of(k).open_axis;
      const Index weight = k > 0 ? 2 : (is_streamed(access(0)) ? 1 : 3);
      if (axis >= 0 && !is_cached(k)) votes[axis] += weight * nest_.element_bytes[k];
    }
    tiling_.walk_axis = static_cast<int>(std::ranges::max_element(votes) - votes.begin());
  }

  /// Whether the hardware would be late with this operand's next tile.
  bool needs_lines(const Axes& whole, int k) const {
    const Index size = nest_.element_bytes[k];
    const Index stored = stored_bytes(nest_.axes, k, size);
    const bool is_one_stream =
        !transposes() && stored == nest_.count() * size && is_read_in_order(whole, k, size);
    return stored > limits_.cached_bytes / 2 && !is_one_stream;
  }

  void choose_prefetch() {
    const Axes whole = whole_tile(nest_.axes, tiling_.tile);
    const auto is_in_rows = [&](int k) { return is_read_in_rows(k) && !is_staged(access(k)); };
    // Where rows keep memory busy during the arithmetic, a transpose does best to fetch within its own tile.
    const bool moves_fetch =
        tiling_.shape == Shape::strips ||
        (is_in_rows(0) && transposes() && !any_operand([&](int k) {
           return is_staged(access(k)) && !is_plain_transpose(whole, k, nest_.element_bytes[k]);
         }));
    // The hardware loses its lead on a stream that waits while another is staged.
    const bool takes_turns = !transposes() && any_operand([&](int k) {
      return is_staged(access(k)) && !is_cached(k) && (k > 0 || pass_.output == Output::updated);
    });
    const auto is_listed = [&](int k) {
      return takes_turns ? !is_cached(k) : !moves_fetch && !is_in_rows(k) && needs_lines(whole, k);
    };
    const bool lists = any_operand(is_listed);
    for (int k = 0; k < nest_.operands; ++k) {
      Prefetch& prefetch = tiling_.routes[k].prefetch;
      if (is_listed(k)) {
        prefetch = Prefetch::next_tile;
      } else if (is_in_rows(k) && (lists || moves_fetch)) {
        prefetch = tiling_.shape == Shape::strips ? Prefetch::none : Prefetch::rows_ahead;
      } else if (is_staged(access(k))) {
        prefetch = lists ? Prefetch::none : Prefetch::in_move;
      } else if (!lists && pass_.cost > 2) {
        prefetch = Prefetch::in_kernel;
      }
    }
  }

  /// While its input is staged, a copy would write nothing. A second buffer pays for small tiles, unless
  /// arithmetic would have to take a pass of its own through it.
  bool suits_drain() const {
    return pass_.arithmetic == Arithmetic::none && access(0) == Access::streamed && is_staged(access(1)) &&
           tiling_.routes[1].prefetch == Prefetch::next_tile &&
           shape_.volume() * widest_ <= limits_.cached_bytes * 3 / 8;
  }

  /// A transpose in vectors writes each row in small pieces, which is slow if rows compete for cache sets.
  bool can_move_straight() const {
    if (is_streamed(access(0))) return false;
    const Axis& down = fastest_axis(1);
    return tiling_.shape != Shape::boxes || is_staged(access(0)) || down.stride_bytes[0] % 512 != 0 ||
           tiling_.tile[static_cast<int>(&down - nest_.axes.begin())] <= 32;
  }

  Tiling& tiling_;
  const LoopNest& nest_;
  const Pass& pass_;
  const TileLimits& limits_;
  TileShape shape_;
  Index widest_ = 1;
};

}  // namespace

Index Tiling::span_elements() const {
  Index count = 1;
  for (int axis = 0; axis < span_axes; ++axis) count *= tile[axis];
  return count;
}

Tiling plan_tiling(const LoopNest& nest, const Pass& pass, const TileLimits& limits) {
  const auto plan_for = [&](const LoopNest& ordered) {
    Tiling tiling{ordered, pass.residence};
    Planner(tiling, pass, limits).plan();
    return tiling;
  };
  Tiling tiling = plan_for(nest);
  // One operand in strips takes less of the cache than two, though an output is then transposed twice.
  if (tiling.shape == Shape::strips && pass.residence == Residence::memory &&
      is_staged(tiling.routes[1].access) && is_staged(tiling.routes[2].access)) {
    LoopNest by_inputs = nest;
    simplify(by_inputs, 1);
    const Tiling other = plan_for(by_inputs);
    if (other.shape == Shape::strips && !is_staged(other.routes[2].access)) tiling = other;
  }
  return tiling;
}

std::string to_string(const Tiling& tiling) {
  constexpr std::array shapes{"runs", "boxes", "strips", "pages"};
  std::string text = fmt::format("{}: {}; spans of {}, walk {}", shapes[static_cast<int>(tiling.shape)],
                                 to_string(tiling.nest.axes, tiling.tile, tiling.nest.operands),
                                 tiling.span_elements(), tiling.walk_axis);
  for (int k = 0; k < tiling.nest.operands; ++k) text += (k == 0 ? "; " : ", ") + to_string(tiling.routes[k]);
  return text;
}

}  // namespace stridecheck::plan
