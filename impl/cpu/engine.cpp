#include "stridecheck/impl/cpu/engine.hpp"

#include <cstring>
#include <ranges>

#include "stridecheck/impl/cpu/any_span.hpp"
#include "stridecheck/impl/cpu/parallel.hpp"
#include "stridecheck/impl/cpu/tiles/tile_runner.hpp"

namespace stridecheck::cpu {
namespace {

Index traffic_bytes(const plan::LoopNest& nest) {
  Index total = 0;
  for (int k = 0; k < nest.operands; ++k) total += plan::stored_bytes(nest.axes, k, nest.element_bytes[k]);
  return total;
}

/// An output that is also read is in the cache already, where a plain store is cheapest.
bool may_stream(const plan::LoopNest& nest, const SpanKernel& kernel) {
  const auto* inputs = nest.origin.begin() + 1;
  return !kernel.reads_out && std::find(inputs, nest.origin.end(), nest.origin[0]) == nest.origin.end() &&
         (reinterpret_cast<std::intptr_t>(nest.origin[0]) & (nest.element_bytes[0] - 1)) == 0;
}

plan::Arithmetic arithmetic_of(const SpanKernel& kernel) {
  if (kernel.is_copy) return plan::Arithmetic::none;
  return kernel.takes_constants ? plan::Arithmetic::on_spans_or_constants : plan::Arithmetic::on_spans;
}

/// Cached operands that are each one run need no plan.
void run_as_one_span(const plan::LoopNest& nest, const SpanKernel& kernel, Index cost_bytes,
                     const Options& options) {
  parallel_for(divide_up(nest.count(), max_granule), cost_bytes, options,
               [kernel, origin = nest.origin, size = nest.element_bytes, total = nest.count()](Index first,
                                                                                               Index last) {
                 const auto at = [&](int k) { return origin[k] + first * max_granule * size[k]; };
                 const Index count = std::min(last * max_granule, total) - first * max_granule;
                 if (kernel.is_copy) {
                   std::memcpy(at(0), at(1), static_cast<std::size_t>(count * size[0]));
                 } else {
                   run_any_span(kernel, {at(0), {at(1), at(2)}, count}, size);
                 }
               });
}

/// For a matrix inside L1, planning would take longer than the work.
bool run_as_grid(const plan::LoopNest& nest, const SpanKernel& kernel, const Options& options) {
  const plan::Axis& columns = nest.axes[0];
  const plan::Axis rows = nest.axes.size() > 1 ? nest.axes[1] : plan::Axis{};
  const auto is_contiguous_one_way = [&](int k) {
    return columns.stride_bytes[k] == nest.element_bytes[k] || rows.stride_bytes[k] == nest.element_bytes[k];
  };
  const bool moves_in_vectors =
      std::min(rows.extent, columns.extent) >= 16 &&
      std::ranges::all_of(std::views::iota(0, nest.operands), is_contiguous_one_way);
  if (nest.count() * std::ranges::max(nest.element_bytes) >
      (moves_in_vectors ? 12 : 2) * options.tuning.tiles.staging_bytes) {
    return false;
  }
  const Movers& all = movers(options.instruction_set);
  const auto grid = [&](int k) {
    return Grid{nest.origin[k], {rows.stride_bytes[k]}, {columns.stride_bytes[k]}};
  };
  const auto move = [&](const Grid& to, const Grid& from, int k) {
    all.move_now(to, from, {rows.extent, columns.extent, nest.element_bytes[k]}, plan::Residence::cache);
  };
  if (kernel.is_copy) {
    move(grid(0), grid(1), 0);
    return true;
  }
  Scratch scratch;
  std::array<Grid, 3> dense{};
  for (int k = 0; k < nest.operands; ++k) {
    const Index size = nest.element_bytes[k];
    dense[k] = {nest.origin[k], {columns.extent * size}, {size}};
    if (columns.stride_bytes[k] == size &&
        (rows.extent == 1 || rows.stride_bytes[k] == columns.extent * size)) {
      continue;
    }
    dense[k].base = scratch.take(nest.count() * size);
    if (k > 0 || kernel.reads_out) move(dense[k], grid(k), k);
  }
  run_any_span(kernel, {dense[0].base, {dense[1].base, dense[2].base}, nest.count()}, nest.element_bytes);
  if (dense[0].base != nest.origin[0]) move(grid(0), dense[0], 0);
  return true;
}

/// A small input that is broadcast would be staged again for every tile. It is put in the output's order
/// once.
void pack_if_reused(plan::LoopNest& nest, int k, Scratch& scratch, const Options& options) {
  const Index size = nest.element_bytes[k];
  const Index stored = plan::stored_bytes(nest.axes, k, size);
  const Index step = nest.axes[0].stride_bytes[k];
  if (step == 0 || step == size || stored > 2 * options.tuning.tiles.cached_bytes ||
      8 * stored > nest.count() * size)
    return;
  plan::LoopNest packing{2, {scratch.take(stored), nest.origin[k]}, {size, size}, {}};
  Index stride = size;
  for (plan::Axis& axis : nest.axes) {
    if (axis.stride_bytes[k] == 0) continue;
    packing.axes.push_back({axis.extent, {stride, std::exchange(axis.stride_bytes[k], stride)}});
    stride *= axis.extent;
  }
  copy(packing, options, Stores::cached);
  nest.origin[k] = packing.origin[0];
  merge_neighbours(nest.axes);
}

void run_tiling(const plan::Tiling& tiling, const SpanKernel& kernel, const Options& options) {
  const TileJob job{tiling, kernel, options};
  parallel_for(plan::tile_count(tiling.nest.axes, tiling.tile), traffic_bytes(tiling.nest) * kernel.cost,
               options, [&](Index first, Index last) { run_tiles(job, first, last); });
}

/// Streamed lines need output rows of whole lines. Where long rows all start at one place in a line, as those
/// from malloc do, their ends are copied apart.
bool copy_between_ends(const plan::LoopNest& nest, const plan::Pass& pass, const SpanKernel& kernel,
                       const Options& options) {
  const Index size = nest.element_bytes[0];
  const Index length = nest.axes[0].extent;
  const Index head = (-reinterpret_cast<std::intptr_t>(nest.origin[0]) & (cache_line_bytes - 1)) / size;
  const Index body = round_down(length - head, cache_line_bytes / size);
  if (body == length || body * size < options.tuning.tiles.long_run_bytes) return false;
  const auto part = [&](Index first, Index count) {
    plan::LoopNest own = nest;
    own.axes[0].extent = count;
    for (const int k : {0, 1}) own.origin[k] += first * nest.axes[0].stride_bytes[k];
    return own;
  };
  const plan::Tiling tiling = plan::plan_tiling(part(head, body), pass, options.tuning.tiles);
  if (tiling.shape != plan::Tiling::Shape::pages) return false;
  run_tiling(tiling, kernel, options);
  copy(part(0, head), options, Stores::cached);
  copy(part(head + body, length - head - body), options, Stores::cached);
  return true;
}

}  // namespace

void apply(plan::LoopNest nest, const SpanKernel& kernel, const Options& options, Stores stores) {
  if (nest.count() == 0) return;
  simplify(nest);
  const Index traffic = traffic_bytes(nest);
  if (stores == Stores::by_size) stores = stores_for(traffic, options);
  const bool stream = stores == Stores::streamed && may_stream(nest, kernel);
  const plan::Residence residence = residence_for(traffic, options);
  if (!stream && residence == plan::Residence::cache && nest.axes.size() == 1 &&
      nest.axes[0].stride_bytes == nest.element_bytes) {
    run_as_one_span(nest, kernel, traffic * kernel.cost, options);
    return;
  }
  const bool is_light = !stream && threads_for(traffic * kernel.cost, options) == 1;
  if (is_light && nest.axes.size() <= 2 && run_as_grid(nest, kernel, options)) return;
  Scratch scratch;
  for (int k = 1; k < nest.operands; ++k) pack_if_reused(nest, k, scratch, options);
  const plan::Pass pass{
      kernel.reads_out ? plan::Output::updated : (stream ? plan::Output::streamable : plan::Output::cached),
      arithmetic_of(kernel), residence, kernel.cost, movers(options.instruction_set).move_lines != nullptr};
  if (stream && kernel.is_copy && copy_between_ends(nest, pass, kernel, options)) return;
  run_tiling(plan::plan_tiling(nest, pass, options.tuning.tiles), kernel, options);
}

void copy(const plan::LoopNest& nest, const Options& options, Stores stores) {
  // With no overlap but an exact one, this is a copy onto itself.
  if (nest.origin[0] == nest.origin[1]) return;
  apply(nest, {.is_copy = true}, options, stores);
}

void copy(const View& to, const View& from, const Options& options, Stores stores) {
  const plan::LoopNest nest = plan::nest_of(std::array{to, from});
  if (to.dtype == from.dtype) {
    copy(nest, options, stores);
  } else {
    apply(nest, cast_kernel(options.instruction_set, from.dtype, to.dtype), options, stores);
  }
}

}  // namespace stridecheck::cpu
