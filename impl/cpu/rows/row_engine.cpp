#include "stridecheck/impl/cpu/rows/row_engine.hpp"

#include "stridecheck/impl/cpu/engine.hpp"
#include "stridecheck/impl/cpu/parallel.hpp"

namespace stridecheck::cpu {
namespace {

Index cost_bytes(const RowJob& job, Index passes) {
  const plan::RowTiling& tiling = job.tiling;
  const Index bytes =
      plan::volume(tiling.lanes.axes) * plan::volume(tiling.terms.axes) * tiling.element_bytes;
  return std::min(bytes, max_size / 16) * passes * (job.statistic == Statistic::exponentials ? 4 : 1);
}

/// Whether x would be moved to the output's order twice, though it can be read as it lies in its own.
bool summarises_apart(const plan::RowTiling& tiling) {
  constexpr int x = plan::operand::x;
  constexpr Index most_lanes = 1 << 16;
  const Index size = tiling.element_bytes;
  return tiling.terms.blocks > 1 && is_staged(tiling.routes[x].access) &&
         plan::volume(tiling.lanes.axes) <= most_lanes &&
         plan::footprint_bytes(tiling.tile_axes(), x, size) == size;
}

/// Summarises x in its own order, as a reduction does, and then writes the output.
void normalise_apart(const RowJob& job, FunctionRef<void(Index, Summaries, Scales)> derive) {
  namespace operand = plan::operand;
  const plan::RowTiling& tiling = job.tiling;
  const Index size = tiling.element_bytes;
  // As the reduction's output, each lane has an offset that tells its place in `all`.
  plan::Side numbered = tiling.lanes;
  Index lanes = 1;
  for (plan::Axis& axis : numbered.axes) {
    axis.stride_bytes = {lanes * size, axis.stride_bytes[operand::x]};
    lanes *= axis.extent;
  }
  Scratch scratch;
  const Summaries all = Summaries::take(scratch, lanes);
  auto* const zero = reinterpret_cast<std::byte*>(all.first);
  plan::RowNest nest{{zero, tiling.origin[operand::x]}, size, numbered.axes, tiling.terms.axes, operand::x};
  for (plan::Axis& axis : nest.terms) axis.stride_bytes = {0, axis.stride_bytes[operand::x]};
  const plan::RowTiling reduction = plan_rows(nest, {}, job.options);
  const auto for_each_lane = [size](const BlockCursor& block, Index start, auto visit) {
    start += block.start(operand::out);
    for (Index i = 0; i < block.size(); ++i) visit(i, (start + block.offsets(operand::out)[i]) / size);
  };
  summarise_rows({reduction, job.dtype, job.statistic, job.options},
                 [&](const BlockCursor& block, Summaries own) {
                   for_each_lane(block, reduction.origin[operand::out] - zero, [&](Index i, Index lane) {
                     all.first[lane] = own.first[i];
                     all.second[lane] = own.second[i];
                   });
                 });
  transform_rows(job, [&](const BlockCursor& written, Scales scales) {
    Scratch brief;
    BlockCursor block(numbered, true, brief);
    block.select(written.block());
    const Summaries own = Summaries::take(brief, block.size());
    for_each_lane(block, 0, [&](Index i, Index lane) {
      own.first[i] = all.first[lane];
      own.second[i] = all.second[lane];
    });
    derive(block.size(), own, scales);
  });
}

}  // namespace

plan::RowTiling plan_rows(const plan::RowNest& nest, plan::RowPass pass, const Options& options) {
  pass.residence =
      residence_for(2 * plan::volume(nest.lanes) * plan::volume(nest.terms) * nest.element_bytes, options);
  plan::RowTiling tiling = plan::plan_rows(nest, pass, options.tuning.tiles);
  options.note_plan([&] { return to_string(tiling); });
  return tiling;
}

void summarise_rows(const RowJob& job, FunctionRef<void(const BlockCursor&, Summaries)> finish) {
  const plan::Side& lanes = job.tiling.lanes;
  const Index segments = job.tiling.segments;
  if (segments == 1) {
    parallel_for(lanes.blocks, cost_bytes(job, 1), job.options, [&](Index first, Index last) {
      Scratch scratch;
      const Summaries summaries = Summaries::take(scratch, lanes.block);
      RowWorker worker(job, RowWorker::Work::reads);
      for (Index block = first; block < last; ++block) {
        worker.select_lanes(block);
        worker.summarise(0, summaries);
        finish(worker.lanes(), summaries);
      }
    });
    return;
  }

  // There are segments only where blocks of lanes are few, so these arrays are small.
  Scratch scratch;
  const Index tasks = lanes.blocks * segments;
  const Index pitch = round_up(lanes.block, cache_line_bytes / sizeof(double));
  const Summaries parts = Summaries::take(scratch, tasks * pitch);
  auto* counts = scratch.take<Index>(tasks);
  parallel_for(tasks, cost_bytes(job, 1), job.options, [&](Index first, Index last) {
    RowWorker worker(job, RowWorker::Work::reads);
    for (Index task = first; task < last; ++task) {
      worker.select_lanes(task % lanes.blocks);
      counts[task] = worker.summarise(task / lanes.blocks, parts.from(task * pitch));
    }
  });
  BlockCursor cursor(lanes, true, scratch);
  for (Index block = 0; block < lanes.blocks; ++block) {
    cursor.select(block);
    for (Index task = block + lanes.blocks; task < tasks; task += lanes.blocks) {
      merge(job.statistic, parts.from(block * pitch), counts[block], parts.from(task * pitch), counts[task],
            cursor.size());
      counts[block] += counts[task];
    }
    finish(cursor, parts.from(block * pitch));
  }
}

void transform_rows(const RowJob& job, FunctionRef<void(const BlockCursor&, Scales)> prepare) {
  const plan::Side& lanes = job.tiling.lanes;
  parallel_for(lanes.blocks * job.tiling.segments, cost_bytes(job, 2), job.options,
               [&](Index first, Index last) {
                 Scratch scratch;
                 const Scales scales = Scales::take(scratch, lanes.block);
                 RowWorker worker(job, RowWorker::Work::writes);
                 for (Index task = first; task < last; ++task) {
                   worker.select_lanes(task % lanes.blocks);
                   if (task == first || lanes.blocks > 1) prepare(worker.lanes(), scales);
                   worker.transform(task / lanes.blocks, scales);
                 }
               });
}

void normalise_rows(const RowJob& job, Epsilon eps, FunctionRef<void(Index, Summaries, Scales)> derive) {
  const plan::RowTiling& tiling = job.tiling;
  if (summarises_apart(tiling)) {
    normalise_apart(job, derive);
    return;
  }
  if (tiling.segments > 1) {
    Scratch scratch;
    const Summaries all = Summaries::take(scratch, tiling.lanes.blocks * tiling.lanes.block);
    summarise_rows(job, [&](const BlockCursor& lanes, Summaries summaries) {
      merge(job.statistic, all.from(lanes.block() * tiling.lanes.block), 0, summaries, 0, lanes.size());
    });
    transform_rows(job, [&](const BlockCursor& lanes, Scales scales) {
      derive(lanes.size(), all.from(lanes.block() * tiling.lanes.block), scales);
    });
    return;
  }

  parallel_for(tiling.lanes.blocks, cost_bytes(job, 3), job.options, [&](Index first, Index last) {
    Scratch scratch;
    const Summaries summaries = Summaries::take(scratch, tiling.lanes.block);
    const Scales scales = Scales::take(scratch, tiling.lanes.block);
    RowWorker worker(job, RowWorker::Work::writes);
    for (Index block = first; block < last; ++block) {
      worker.select_lanes(block);
      if (tiling.sweeps == plan::RowTiling::Sweeps::fused) {
        worker.normalise(eps);
        continue;
      }
      worker.summarise(0, summaries);
      derive(worker.lanes().size(), summaries, scales);
      worker.transform(0, scales);
    }
  });
}

}  // namespace stridecheck::cpu
