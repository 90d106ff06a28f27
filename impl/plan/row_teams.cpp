#include "stridecheck/impl/plan/row_teams.hpp"

#include <bit>
#include <cmath>

namespace stridecheck::plan {
namespace {

/// A thread has this many loads in flight.
constexpr Index packs_at_once = 4;
constexpr Index sector_bytes = 32;
constexpr Index line_bytes = 128;

int power_of_two(Index at_least, Index most) {
  return static_cast<int>(std::bit_ceil(static_cast<std::uint64_t>(std::min(at_least, most))));
}

bool lanes_are_faster(const RowNest& nest, int k) {
  const auto fastest = [k](const Axes& axes) {
    Index least = max_size;
    for (const Axis& axis : axes) least = std::min(least, pace(axis, k));
    return least;
  };
  return fastest(nest.lanes) < fastest(nest.terms);
}

class Planner {
 public:
  Planner(const RowNest& nest, const TeamLimits& limits)
      : nest_(nest), limits_(limits), writes_rows_(nest.lead == operand::out) {}

  RowTeams plan() {
    arrange_axes();
    const int threads = limits_.block_threads;
    if (writes_rows_) {
      // Narrower or larger blocks are worth it, if they save reading the rows twice.
      for (Index bytes = line_bytes; bytes >= sector_bytes; bytes /= 2) {
        shape_block(threads, bytes);
        if (cache_bytes() <= limits_.cache_bytes / 6) return cached();
      }
      shape_block(2 * threads, sector_bytes);
      if (cache_bytes() <= limits_.cache_bytes) return cached();
    }
    shape_block(threads, line_bytes);
    cut_into_segments();
    return teams_;
  }

 private:
  void arrange_axes() {
    const bool x_across = lanes_are_faster(nest_, operand::x);
    const bool out_across = writes_rows_ && lanes_are_faster(nest_, operand::out);
    teams_.across = x_across || out_across;
    mixed_ = writes_rows_ && x_across != out_across;
    const int along = out_across ? operand::x : nest_.lead;
    const Index size = nest_.element_bytes;
    LoopNest terms{max_operands, nest_.origin, {size, size, size, size}, nest_.terms};
    teams_.lanes = nest_.lanes;
    arrange(teams_.lanes, out_across ? operand::out : operand::x, terms.origin);
    arrange(terms.axes, along, terms.origin);
    for (Axes* axes : {&teams_.lanes, &terms.axes}) {
      merge_neighbours(*axes);
      if (axes->empty()) axes->push_back({});
    }
    teams_.origin = terms.origin;
    teams_.terms = cut_into_packs(terms, teams_.lanes, teams_.across ? std::nullopt : std::optional(along));
    teams_.segment_packs = packs_ = volume(teams_.terms.axes);
    lanes_ = volume(teams_.lanes);
  }

  /// Across rows, a block touches `run_bytes` at a time.
  void shape_block(int threads, Index run_bytes) {
    const Index wanted = divide_up(packs_, packs_at_once);
    if (teams_.across) {
      // Where one operand lies along the rows, a warp needs a few threads on each to use whole sectors.
      const Index lanes = std::min(
          (mixed_ ? std::min(run_bytes, 2 * sector_bytes) : run_bytes) / nest_.element_bytes, lanes_);
      teams_.team = power_of_two(wanted, threads / power_of_two(lanes, mixed_ ? 16 : warp_threads));
    } else {
      const Index least = std::min<Index>(std::bit_floor(static_cast<std::uint64_t>(packs_)), 4);
      // Within a warp no barrier is needed, which is worth twice the work for each thread.
      teams_.team =
          power_of_two(std::max(wanted, least), wanted <= 2 * warp_threads ? warp_threads : threads);
    }
    teams_.block_lanes = std::max(power_of_two(lanes_, threads / teams_.team), warp_threads / teams_.team);
  }

  Index cache_bytes() const {
    return round_up(std::min(packs_, limits_.cache_bytes), teams_.team) * teams_.block_lanes * pack_bytes;
  }

  RowTeams cached() {
    teams_.cached = true;
    return teams_;
  }

  void cut_into_segments() {
    const Index turns = divide_up(packs_, teams_.team);
    const Index to_fill_device =
        std::min(limits_.wanted_blocks / divide_up(lanes_, teams_.block_lanes), turns / (2 * packs_at_once));
    // A thread adds its packs one after another, so their number bounds the error.
    const Index to_stay_accurate =
        divide_up(turns, 16 + static_cast<Index>(2 * std::sqrt(static_cast<double>(packs_))));
    teams_.segment_packs = divide_up(turns, std::max(to_fill_device, to_stay_accurate)) * teams_.team;
    teams_.segments = divide_up(packs_, teams_.segment_packs);
  }

  const RowNest& nest_;
  const TeamLimits& limits_;
  bool writes_rows_;
  bool mixed_ = false;
  Index packs_ = 0;
  Index lanes_ = 0;
  RowTeams teams_;
};

}  // namespace

RowTeams plan_teams(const RowNest& nest, const TeamLimits& limits) { return Planner(nest, limits).plan(); }

std::string to_string(const RowTeams& teams) {
  return fmt::format("{} rows {} by {} threads each, {}, segments {}", teams.block_lanes,
                     teams.across ? "across" : "along", teams.team, teams.cached ? "cached" : "not cached",
                     teams.segments);
}

}  // namespace stridecheck::plan
