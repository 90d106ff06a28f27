#include "stridecheck/impl/cpu/engine.hpp"

#include "stridecheck/impl/cpu/parallel.hpp"
#include "stridecheck/impl/cpu/tiles/tile_runner.hpp"
#include "stridecheck/impl/cpu/unplanned.hpp"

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
  // The hardware prefetches runs of a page by itself, unless the arithmetic is slow.
  const bool needs_prefetch = residence == plan::Residence::memory &&
                              (kernel.cost > 2 || nest.axes[0].extent * nest.element_bytes[0] <
                                                      4 * options.tuning.tiles.long_run_bytes);
  if (!stream && !needs_prefetch && run_unplanned(nest, kernel, traffic * kernel.cost, options)) return;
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
