#include "stridecheck/impl/cpu/engine.hpp"

#include "stridecheck/impl/cpu/parallel.hpp"
#include "stridecheck/impl/cpu/tile_runner.hpp"

namespace stridecheck::cpu {
namespace {

/// Each operand's elements, counted once however often they are used.
Index traffic_bytes(const plan::LoopNest& nest) {
  Index total = 0;
  for (int k = 0; k < nest.operands; ++k) {
    Index bytes = nest.element_bytes[k];
    for (const plan::Axis& axis : nest.axes) bytes *= axis.stride_bytes[k] != 0 ? axis.extent : 1;
    total += bytes;
  }
  return total;
}

/// An output that is also read is in the cache already, where a plain store is cheapest.
bool may_stream(const plan::LoopNest& nest, const SpanKernel& kernel) {
  const auto* inputs = nest.origin.begin() + 1;
  return !kernel.reads_out && std::find(inputs, nest.origin.end(), nest.origin[0]) == nest.origin.end() &&
         (reinterpret_cast<std::intptr_t>(nest.origin[0]) & (nest.element_bytes[0] - 1)) == 0;
}

}  // namespace

void apply(const plan::LoopNest& nest, const SpanKernel& kernel, const Options& options, Stores stores) {
  if (nest.count() == 0) return;
  const plan::Tiling tiling = plan::plan_tiling(nest, options.tuning.tiles);
  const Index traffic = traffic_bytes(nest);
  if (stores == Stores::by_size) stores = stores_for(traffic, options);
  const bool from_memory = stores == Stores::streamed;
  const bool stream = from_memory && may_stream(nest, kernel);
  parallel_for(count_tiles(tiling), traffic * kernel.cost, options, [&](Index first, Index last) {
    run_tiles({tiling, kernel, movers(options.instruction_set), stream, from_memory}, first, last);
  });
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
