#include "stridecheck/impl/plan/row_tiling.hpp"

#include "stridecheck/core/row_axes.hpp"

namespace stridecheck::plan {
namespace {

/// A shorter run of elements is not worth vectors of its own.
constexpr Index vector_run = 32;
/// Enough tasks to keep many threads busy.
constexpr Index wanted_tasks = 32;
/// Across lanes, terms are added one by one within a block, so its length bounds the error.
constexpr Index most_terms_across = 64;

void merge(Axes& axes, const PerOperand& unit_strides) {
  merge_neighbours(axes);
  if (axes.empty()) axes.push_back({1, unit_strides});
}

bool prefers_terms(const RowTiling& tiling, int lead) {
  const auto has_own_parameters = [](const Axis& axis) {
    return axis.stride_bytes[operand::weight] != 0 || axis.stride_bytes[operand::bias] != 0;
  };
  if (std::ranges::any_of(tiling.lanes.axes, has_own_parameters)) return true;
  const Axis& term = tiling.terms.axes[0];
  const Axis& lane = tiling.lanes.axes[0];
  const bool terms_faster = pace(term, lead) <= pace(lane, lead);
  if (terms_faster ? term.extent >= vector_run : lane.extent >= vector_run / 2) return terms_faster;
  if (std::max(term.extent, lane.extent) >= vector_run) return term.extent > lane.extent;
  return volume(tiling.terms.axes) >= volume(tiling.lanes.axes);
}

void widen(Side& side, Index cells) {
  while (side.inner_axes < side.axes.size() && volume(side.inner()) < cells) ++side.inner_axes;
}

void set_block(Side& side, Index most) {
  most = std::clamp<Index>(most, 1, side.inner_axes > 1 ? max_table_cells : max_size);
  side.block = even_part(volume(side.inner()), most, std::min(most, vector_run));
}

void choose_blocks(RowTiling& tiling, bool only_reads, const TileLimits& limits) {
  const Index size = tiling.element_bytes;
  Side& lanes = tiling.lanes;
  Side& terms = tiling.terms;
  Side& columns = tiling.along_terms ? terms : lanes;
  widen(columns, vector_run);
  widen(tiling.along_terms ? lanes : terms, limits.staging_bytes / size / volume(columns.inner()));
  if (!tiling.along_terms) {
    set_block(lanes, std::min(4 * limits.long_run_bytes / size, max_block_lanes));
    set_block(terms, std::min(limits.transposing_bytes / 2 / size / lanes.block, most_terms_across));
  } else if (pace(lanes.axes[0], operand::x) < pace(terms.axes[0], operand::x)) {
    // x is transposed into whole rows, which takes many lanes for its runs to be long.
    const Index cells = 4 * limits.transposing_bytes / size;
    set_block(terms, cells / vector_run);
    set_block(lanes, std::min({cells / terms.block, limits.long_run_bytes / size, max_block_lanes}));
  } else {
    set_block(terms, limits.transposing_bytes / size);
    // Four parts of a tile are four streams from memory. A tile that is also written stays in L1.
    const Index bytes = only_reads ? limits.transposing_bytes / 2 : 2 * limits.staging_bytes;
    const Index least = terms.block * size <= 2 * limits.staging_bytes ? 4 : 1;
    set_block(lanes, std::clamp(bytes / size / terms.block, least, max_block_lanes));
  }
}

}  // namespace

RowNest row_nest_of(const Call& call) {
  const View& x = call.inputs.front();
  const std::array views{&call.out, &x, call.find_input("weight"), call.find_input("bias")};
  const bool grouped = call.op->id == OpId::group_norm;
  const RowAxes row_axes(*call.op, call.attributes, x.rank());
  RowNest nest{.element_bytes = x.element_bytes(), .lanes = {}, .terms = {}};
  if (call.op->family() == Family::reduction) nest.lead = operand::x;
  for (int k = 0; k < max_operands; ++k) nest.origin[k] = views[k] != nullptr ? views[k]->bytes() : nullptr;
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    Axis loop{x.shape[axis]};
    for (int k = 0; k < max_operands; ++k) {
      if (views[k] == nullptr) continue;
      const bool per_channel = grouped && k >= operand::weight;
      loop.stride_bytes[k] =
          stride_bytes(*views[k], per_channel ? axis - 1 : axis - x.rank() + views[k]->rank());
    }
    if (grouped && axis == 1) {
      loop.extent /= call.attributes.groups;
      Axis groups{call.attributes.groups, loop.stride_bytes};
      for (Index& stride : groups.stride_bytes) stride *= loop.extent;
      nest.lanes.push_back(groups);
    }
    (row_axes.has(axis) ? nest.terms : nest.lanes).push_back(loop);
  }
  return nest;
}

RowTiling plan_rows(const RowNest& nest, const TileLimits& limits, LaneOrder order) {
  RowTiling tiling{nest.origin, nest.element_bytes, {nest.lanes}, {nest.terms}};
  const auto arrange_side = [&](Side& side, int k) {
    if (&side == &tiling.terms || order == LaneOrder::any) arrange(side.axes, k, tiling.origin);
    const Index size = nest.element_bytes;
    merge(side.axes, &side == &tiling.terms ? PerOperand{size, size, size, size} : PerOperand{size, size});
  };
  arrange_side(tiling.lanes, nest.lead);
  arrange_side(tiling.terms, nest.lead);
  tiling.along_terms = prefers_terms(tiling, nest.lead);
  // If x has to be transposed, this is the side along which it is contiguous.
  if (nest.lead != operand::x) arrange_side(tiling.along_terms ? tiling.lanes : tiling.terms, operand::x);

  choose_blocks(tiling, nest.lead == operand::x, limits);
  const Index block_bytes = tiling.lanes.block * volume(tiling.terms.axes) * nest.element_bytes;
  const Index worthwhile = std::min(tiling.terms.blocks(), divide_up(block_bytes, limits.transposing_bytes));
  tiling.segments = std::min(divide_up(wanted_tasks, tiling.lanes.blocks()), worthwhile);
  return tiling;
}

std::string to_string(const RowTiling& tiling) {
  const auto side = [](const Side& s) {
    return fmt::format("{} of {{{}}} then {{{}}}", s.block, to_string(s.inner(), 2), to_string(s.outer(), 2));
  };
  return fmt::format("{}, lanes {}, terms {}, segments {}",
                     tiling.along_terms ? "along terms" : "across lanes", side(tiling.lanes),
                     side(tiling.terms), tiling.segments);
}

}  // namespace stridecheck::plan
