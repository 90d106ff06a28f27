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
