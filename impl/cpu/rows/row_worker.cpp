#include "stridecheck/impl/cpu/rows/row_worker.hpp"

#include <cmath>

#include "stridecheck/impl/cpu/tiles/offset_table.hpp"

namespace stridecheck::cpu {

namespace operand = plan::operand;

void BlockCursor::select(Index block) {
  cursor_.select(block);
  if (cursor_.shape() == shape_) return;
  shape_ = cursor_.shape();
  axes_ = cursor_.axes();
  size_ = plan::volume(axes_);
  for (int k = 0; k < plan::max_operands && lists_; ++k) {
    offsets_[k] = offsets_along(axes_, k, tables_ != nullptr ? tables_ + k * block_cells_ : nullptr);
  }
}

// All of the scratch is taken now, since a caller may take more while this worker lives.
RowWorker::RowWorker(const RowJob& job, Work work)
    : job_(job),
      kernels_(row_kernels(job.options.instruction_set, job.dtype)),
      movers_(movers(job.options.instruction_set)),
      size_(job.tiling.element_bytes),
      parameter_size_(job.wide_parameters ? bytes_of(compute_type(job.dtype)) : size_),
      lanes_(job.tiling.lanes, true, scratch_),
      terms_(job.tiling.terms, !job.tiling.along_terms, scratch_),
      next_lanes_(job.tiling.lanes.axes, job.tiling.lanes.tile),
      next_terms_(job.tiling.terms.axes, job.tiling.terms.tile),
      latest_(Summaries::take(scratch_, job.tiling.lanes.block)) {
  const plan::RowTiling& tiling = job.tiling;
  lanes_.select(0);
  terms_.select(0);
  prepare_operand(operand::x);
  if (tiling.reduces) list_results();
  if (work == Work::reads) return;
  prepare_operand(operand::out);
  for (const int k : {operand::weight, operand::bias}) {
    const Index elements = tiling.terms.block;
    if (tiling.origin[k] == nullptr ||
        contiguous_start(tiling.terms.axes, tiling.terms.tile, k, parameter_size_).second == elements) {
      continue;
    }
    stages_[k].access = Access::staged;
    stages_[k].move.emplace(job_.options, parameter_size_, elements, scratch_);
    stages_[k].data = scratch_.take(elements * parameter_size_);
  }
  if (!job.exponentiates) return;
  const Index pitch = padded_pitch(columns().size() * bytes_of(compute_type(job.dtype)));
  powers_ = scratch_.take((tiling.along_terms ? 2 : rows().size()) * pitch);
}

RowWorker::~RowWorker() {
  if (stages_[operand::out].streams()) movers_.fence();
}

RowWorker::Access RowWorker::choose_access(int k, Index alignment) const {
  if (!job_.tiling.has_contiguous_columns(k)) return Access::staged;
  if (k != operand::out || !job_.stream) return Access::direct;
  const Offsets down = rows().offsets(k);
  const bool is_aligned =
      down.table == nullptr && (alignment | down.step | row_bytes()) % cache_line_bytes == 0;
  if (has_long_rows() || is_aligned) return Access::streamed;
  const bool is_one_long_run =
      down.has_step(row_bytes()) && row_bytes() * rows().size() >= job_.options.tuning.tiles.long_run_bytes;
  return is_one_long_run ? Access::staged_streamed : Access::direct;
}

/// The operand's buffer must exist, since the choice may depend on how its move is planned.
RowWorker::Prefetch RowWorker::choose_prefetch(int k, const plan::Axes& tile) {
  const Tuning& tuning = job_.options.tuning;
  const Stage& stage = stages_[k];
  const Index bytes = plan::volume(job_.tiling.lanes.axes) * plan::volume(job_.tiling.terms.axes) * size_;
  const bool is_cached = 2 * bytes <= tuning.prefetching_bytes;
  if (k == operand::out) {
    return is_cached || (!stage.move && has_long_rows()) ? Prefetch::none : Prefetch::whole_tile;
  }
  if (stage.access == Access::direct) {
    const Offsets down = rows().offsets(k);
    const bool is_plain = down.table == nullptr && (has_long_rows() || down.has_step(row_bytes()));
    return is_cached || is_plain || is_read_in_order(tile, k, size_) ? Prefetch::in_kernel
                                                                     : Prefetch::whole_tile;
  }
  if (is_cached || is_read_in_order(tile, k, size_)) return Prefetch::in_move;
  const TileMove* move = planned_move(k);
  // The next tile would push a large one out of L2.
  const bool is_large = plan::volume(tile) * size_ > tuning.tiles.cached_bytes;
  return is_large && move->can_fetch_ahead() ? Prefetch::in_move : Prefetch::whole_tile;
}

void RowWorker::prepare_operand(int k) {
  const plan::RowTiling& tiling = job_.tiling;
  const plan::Axes tile = joined(columns().axes(), rows().axes());
  const Index alignment = tile_alignment(tiling.lanes.axes, tiling.lanes.tile, k, tiling.origin[k]) |
                          tile_alignment(tiling.terms.axes, tiling.terms.tile, k, nullptr);
  Stage& stage = stages_[k];
  stage.access = choose_access(k, alignment);
  if (stage.access == Access::staged || stage.access == Access::staged_streamed) {
    stage.move.emplace(job_.options, size_, plan::volume(tile), scratch_);
    stage.data = scratch_.take(rows().size() * (row_bytes() + cache_line_bytes));
  }
  stage.prefetch = choose_prefetch(k, tile);
  if (stage.prefetch != Prefetch::whole_tile) return;
  const auto part = stage.streams() ? LineList::Part::edges : LineList::Part::all;
  lines_[k] = LineList(tile, k, size_, alignment, part, scratch_);
}

/// A reduction's results may be scattered, and are many where its rows are short.
void RowWorker::list_results() {
  const plan::RowTiling& tiling = job_.tiling;
  if (tiling.terms.blocks > 1 || tiling.lanes.blocks < 16 || lanes_.offsets(operand::out).has_step(size_)) {
    return;
  }
  lines_[operand::out] = {lanes_.axes(), operand::out, size_, 1, LineList::Part::all, scratch_};
  stages_[operand::out].prefetch = Prefetch::whole_tile;
}

TileMove* RowWorker::planned_move(int k) {
  Stage& stage = stages_[k];
  const bool is_parameter = k >= operand::weight;
  const std::array shapes{is_parameter ? 0 : lanes_.shape(), terms_.shape()};
  if (!stage.move) return nullptr;
  TileMove* move = &*stage.move;
  if (stage.shapes == shapes) return move;
  stage.shapes = shapes;
  constexpr int buffer = 2;
  plan::Axes tile = between(is_parameter ? terms_.axes() : joined(columns().axes(), rows().axes()), k, k);
  stage.pitch = uncrowded_pitch(row_bytes());
  lay_out(tile, buffer, is_parameter ? parameter_size_ : size_,
          is_parameter ? tile.size() : columns().axes().size(), stage.pitch);
  move->plan(k == operand::out ? between(tile, 0, buffer) : between(tile, buffer, 0));
  return move;
}

/// The tile after it is the next block of terms, or else the first of the next lanes.
void RowWorker::select_terms(Index block, Index first, Index last, Index passes, bool writes) {
  terms_.select(block);
  const auto is_listed = [&](int k) { return stages_[k].prefetch == Prefetch::whole_tile; };
  if (!is_listed(operand::x) && !is_listed(operand::out)) return;
  ahead_.clear();
  const bool is_last = block + 1 == last;
  next_lanes_.select(lanes_.block() + (is_last ? 1 : 0));
  next_terms_.select(is_last ? first : block + 1);
  Index work_bytes = passes * lanes_.size() * terms_.size() * size_;
  for (const int k : {operand::x, operand::out}) {
    // With one block of terms, x is read for its summary, and is still there when out is written.
    if (k == operand::out ? !writes : stages_[k].blocks == std::array{lanes_.block(), block}) continue;
    ahead_.add(job_.tiling.origin[k] + next_lanes_.offsets()[k] + next_terms_.offsets()[k], lines_[k]);
    if (const TileMove* move = planned_move(k); move && (k == operand::out || is_listed(k))) {
      work_bytes += move->work_bytes();
    }
  }
  ahead_.spread_over(work_bytes);
}

RowTile RowWorker::input_tile() {
  const bool along_terms = job_.tiling.along_terms;
  RowTile tile{{base_of(operand::x), rows().offsets(operand::x), {size_}},
               {},
               rows().size(),
               columns().size(),
               along_terms,
               ahead_};
  Stage& stage = stages_[operand::x];
  const std::array blocks{lanes_.block(), terms_.block()};
  if (stage.access == Access::staged) {
    TileMove* move = planned_move(operand::x);
    Prefetcher idle;
    if (stage.blocks != blocks) {
      move->run(stage.data, tile.x.base, stage.prefetch == Prefetch::in_move ? idle : ahead_);
    }
    tile.x = {stage.data, {stage.pitch}, {size_}};
  } else if (stage.prefetch == Prefetch::in_kernel) {
    // Along terms, the next tile. Across lanes, a row or a few further down.
    const Index rows_ahead = along_terms ? tile.rows : divide_up(8192, tile.columns * size_);
    const bool row_goes_on = along_terms && job_.tiling.terms.blocks > 1;
    tile.ahead_bytes = row_goes_on ? 2048 : rows_ahead * tile.x.rows.step;
  }
  stage.blocks = blocks;
  return tile;
}

const std::byte* RowWorker::parameter(int k) {
  if (job_.tiling.origin[k] == nullptr) return nullptr;
  Stage& stage = stages_[k];
  if (stage.access == Access::direct) return base_of(k);
  if (stage.blocks[1] != terms_.block()) {
    planned_move(k)->run(stage.data, base_of(k), ahead_);
  }
  stage.blocks[1] = terms_.block();
  return stage.data;
}

template <class Kernel>
void RowWorker::write_tile(Kernel kernel) {
  RowTile tile = input_tile();
  Stage& stage = stages_[operand::out];
  tile.out = planned_move(operand::out) ? Grid{stage.data, {stage.pitch}, {size_}}
                                        : Grid{base_of(operand::out), rows().offsets(operand::out), {size_}};
  tile.stream = stage.access == Access::streamed;
  if (job_.next_job_bytes != 0 && tile.ahead_bytes != 0) tile.ahead_bytes = job_.next_job_bytes;
  tile.wide_parameters = job_.wide_parameters;
  tile.weight = parameter(operand::weight);
  tile.bias = parameter(operand::bias);
  if (tile.weight != nullptr) tile.weight_rows = lanes_.offsets(operand::weight);
  if (tile.bias != nullptr) tile.bias_rows = lanes_.offsets(operand::bias);
  kernel(tile);
  if (stage.move)
    stage.move->run(base_of(operand::out), stage.data, ahead_, stage.access == Access::staged_streamed);
}

Index RowWorker::summarise(Index segment, Summaries result) {
  const Index lanes = lanes_.size();
  Index known = 0;
  const Index first = first_block(segment);
  for (Index block = first, last = first_block(segment + 1); block < last; ++block) {
    select_terms(block, first, last, passes_over(job_.statistic), job_.tiling.reduces);
    const Summaries target = known == 0 ? result : latest_;
    // Starting from the maximum so far spares most merges an exp.
    if (job_.statistic == Statistic::exponentials) {
      for (Index i = 0; i < lanes; ++i) target.first[i] = known == 0 ? -HUGE_VAL : result.first[i];
    }
    RowTile tile = input_tile();
    if (!job_.tiling.reduces && job_.tiling.along_terms && job_.tiling.terms.blocks == 1) {
      tile.ahead_bytes = 0;
    }
    kernels_.summarise(tile, job_.statistic, target);
    if (known > 0) merge(job_.statistic, result, known, latest_, terms_.size(), lanes);
    known += terms_.size();
  }
  return known;
}

void RowWorker::transform(Index segment, Scales scales) {
  const auto kernel = job_.exponentiates ? kernels_.exponentiate : kernels_.scale;
  const Index first = first_block(segment);
  for (Index block = first, last = first_block(segment + 1); block < last; ++block) {
    select_terms(block, first, last, 1, true);
    write_tile([&](const RowTile& tile) { kernel(tile, scales); });
  }
}

void RowWorker::normalise(Epsilon eps) {
  select_terms(0, 0, 1, job_.tiling.along_terms ? 1 : passes_over(job_.statistic) + 1, true);
  write_tile([&](const RowTile& tile) {
    if (job_.exponentiates) {
      kernels_.softmax(tile, powers_);
    } else {
      kernels_.normalise_across(tile, job_.statistic, eps);
    }
  });
}

}  // namespace stridecheck::cpu
