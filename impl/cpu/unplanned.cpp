#include "stridecheck/impl/cpu/unplanned.hpp"

#include <cstring>

#include "stridecheck/impl/cpu/any_span.hpp"
#include "stridecheck/impl/cpu/engine.hpp"
#include "stridecheck/impl/cpu/kernels.hpp"
#include "stridecheck/impl/cpu/parallel.hpp"

namespace stridecheck::cpu {
namespace {

/// For one row, or long rows, along which each operand is contiguous or constant.
bool run_as_rows(const plan::LoopNest& nest, SpanKernel kernel, Index cost_bytes, const Options& options) {
  const plan::Axis columns = nest.axes[0];
  const plan::Axis rows = nest.axes.size() > 1 ? nest.axes[1] : plan::Axis{};
  if (rows.extent > 1 && columns.extent * nest.element_bytes[0] < options.tuning.tiles.long_run_bytes / 2) {
    return false;
  }
  OffsetMasks masks{-1, -1};
  for (int k = 0; k < nest.operands; ++k) {
    if (columns.stride_bytes[k] == nest.element_bytes[k]) continue;
    if (k == 0 || columns.stride_bytes[k] != 0 || !kernel.takes_constants) return false;
    masks[k - 1] = 0;
    kernel.context = &masks;
  }
  const Index pieces = divide_up(columns.extent, max_granule);
  const auto work = [=, origin = nest.origin](Index first, Index last) {
    const plan::PerOperand& size = columns.stride_bytes;
    for (Index row = first / pieces; row * pieces < last; ++row) {
      const Index start = std::max<Index>(first - row * pieces, 0) * max_granule;
      const Index count = std::min((last - row * pieces) * max_granule, columns.extent) - start;
      const auto at = [&](int k) { return origin[k] + row * rows.stride_bytes[k] + start * size[k]; };
      if (kernel.is_copy) {
        std::memcpy(at(0), at(1), static_cast<std::size_t>(count * size[0]));
      } else {
        run_any_span(kernel, {at(0), {at(1), at(2)}, count}, size);
      }
    }
  };
  parallel_for(rows.extent * pieces, cost_bytes, options, work);
  return true;
}

/// A copy whose target has whole cache lines in its rows.
bool run_as_transpose(const plan::LoopNest& nest, Index cost_bytes, const Options& options) {
  const Movers& all = movers(options.instruction_set);
  const plan::Axis columns = nest.axes[0];
  const plan::Axis rows = nest.axes[1];
  const Index size = nest.element_bytes[0];
  const auto grid = [=, origin = nest.origin](int k, Index row) {
    return Grid{origin[k] + row * rows.stride_bytes[k], {rows.stride_bytes[k]}, {columns.stride_bytes[k]}};
  };
  if (all.move_lines == nullptr || residence_for(cost_bytes, options) != plan::Residence::cache ||
      columns.stride_bytes[1] % 2048 == 0 ||
      !transposes_to_whole_lines(grid(0, 0), grid(1, 0), {rows.extent, columns.extent, size})) {
    return false;
  }
  const Index side = cache_line_bytes / size;
  const Index strips = rows.extent / side;
  parallel_for(strips, cost_bytes, options, [=, move = all.move_lines](Index first, Index last) {
    Prefetcher none(plan::Residence::cache);
    for (Index strip = first; strip < last; ++strip) {
      const Index count = strip + 1 < strips ? side : rows.extent - strip * side;
      move(grid(0, strip * side), grid(1, strip * side), {count, columns.extent, size}, false, none);
    }
  });
  return true;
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
  if (nest.axes.size() > 2) return false;
  return run_as_rows(nest, kernel, cost_bytes, options) ||
         (kernel.is_copy && nest.axes.size() == 2 && run_as_transpose(nest, cost_bytes, options)) ||
         (threads_for(cost_bytes, options) == 1 && run_as_grid(nest, kernel, options));
}

}  // namespace stridecheck::cpu
