#include "stridecheck/impl/cpu/unplanned.hpp"

#include <cstring>

#include "stridecheck/impl/cpu/any_span.hpp"
#include "stridecheck/impl/cpu/kernels.hpp"
#include "stridecheck/impl/cpu/parallel.hpp"

namespace stridecheck::cpu {
namespace {

void run_as_one_span(const plan::LoopNest& nest, const SpanKernel& kernel, Index cost_bytes,
                     const Options& options) {
  const auto work = [kernel, origin = nest.origin, size = nest.element_bytes, total = nest.count()](
                        Index first, Index last) {
    const auto at = [&](int k) { return origin[k] + first * max_granule * size[k]; };
    const Index count = std::min(last * max_granule, total) - first * max_granule;
    if (kernel.is_copy) {
      std::memcpy(at(0), at(1), static_cast<std::size_t>(count * size[0]));
    } else {
      run_any_span(kernel, {at(0), {at(1), at(2)}, count}, size);
    }
  };
  parallel_for(divide_up(nest.count(), max_granule), cost_bytes, options, work);
}

bool run_as_grid(const plan::LoopNest& nest, const SpanKernel& kernel, const Options& options) {
  const plan::Axis& columns = nest.axes[0];
  const plan::Axis rows = nest.axes.size() > 1 ? nest.axes[1] : plan::Axis{};
  bool moves_in_vectors = std::min(rows.extent, columns.extent) >= 16;
  for (int k = 0; k < nest.operands; ++k) {
    moves_in_vectors &=
        columns.stride_bytes[k] == nest.element_bytes[k] || rows.stride_bytes[k] == nest.element_bytes[k];
  }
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

}  // namespace

bool run_unplanned(const plan::LoopNest& nest, const SpanKernel& kernel, Index cost_bytes,
                   const Options& options) {
  if (nest.axes.size() == 1 && nest.axes[0].stride_bytes == nest.element_bytes) {
    run_as_one_span(nest, kernel, cost_bytes, options);
    return true;
  }
  return nest.axes.size() <= 2 && threads_for(cost_bytes, options) == 1 && run_as_grid(nest, kernel, options);
}

}  // namespace stridecheck::cpu
