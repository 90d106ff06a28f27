#include "stridecheck/impl/cpu/rows/row_worker.hpp"

#include <cmath>

#include "stridecheck/impl/cpu/tiles/offset_table.hpp"

namespace stridecheck::cpu {

namespace operand = plan::operand;
using plan::Access;
using plan::Prefetch;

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
      parameter_size_(bytes_of(job.parameter_dtype)),
      lanes_(job.tiling.lanes, true, scratch_),
      terms_(job.tiling.terms, !job.tiling.along_terms, scratch_),
      next_lanes_(job.tiling.lanes.axes, job.tiling.lanes.tile),
      next_terms_(job.tiling.terms.axes, job.tiling.terms.tile),
      latest_(Summaries::take(scratch_, job.tiling.lanes.block)),
      folded_(Summaries::take(scratch_, job.tiling.fold > 1 ? job.tiling.fold * job.tiling.lanes.block : 0)),
      ahead_(job.tiling.residence) {
  const plan::RowTiling& tiling = job.tiling;
  lanes_.select(0);
  terms_.select(0);
  prepare_operand(operand::x);
  if (tiling.reduces() && route(operand::out).prefetch == Prefetch::next_tile) {
    lines_[operand::out] = {lanes_.axes(), operand::out, size_, 1, LineList::Part::all, scratch_};
  }
  if (work == Work::reads) return;
  prepare_operand(operand::out);
  for (const int k : {operand::weight, operand::bias}) {
    const Index elements = tiling.terms.block;
    if (!is_staged(route(k).access)) continue;
    stages_[k].move.emplace(job_.options, parameter_size_, elements, scratch_, plan::Residence::cache);
    stages_[k].data = scratch_.take(elements * parameter_size_);
  }
  if (!exponentiates()) return;
  const Index pitch = padded_pitch(columns().size() * bytes_of(compute_type(job.dtype)));
  powers_ = scratch_.take((tiling.along_terms ? 2 : rows().size()) * pitch);
}

RowWorker::~RowWorker() {
  if (is_streamed(route(operand::out).access)) movers_.fence();
}

void RowWorker::prepare_operand(int k) {
  const auto [access, prefetch] = route(k);
  if (is_staged(access)) {
    stages_[k].move.emplace(job_.options, size_, rows().size() * columns().size(), scratch_,
                            job_.tiling.residence);
    stages_[k].data = scratch_.take(rows().size() * (row_bytes() + cache_line_bytes));
  }
  if (prefetch != Prefetch::next_tile) return;
  const auto part = is_streamed(access) ? LineList::Part::edges : LineList::Part::all;
  lines_[k] = LineList(job_.tiling.tile_axes(), k, size_, job_.tiling.alignment(k), part, scratch_);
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
  const auto is_listed = [&](int k) { return route(k).prefetch == Prefetch::next_tile; };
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
  if (stage.move) {
    TileMove* move = planned_move(operand::x);
    Prefetcher idle;
    if (stage.blocks != blocks) {
      move->run(stage.data, tile.x.base, route(operand::x).prefetch == Prefetch::in_move ? idle : ahead_);
    }
    tile.x = {stage.data, {stage.pitch}, {size_}};
  } else if (route(operand::x).prefetch == Prefetch::in_kernel) {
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
  if (!stage.move) return base_of(k);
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
  tile.stream = route(operand::out).access == Access::streamed;
  if (job_.next_job_bytes != 0 && tile.ahead_bytes != 0) tile.ahead_bytes = job_.next_job_bytes;
  tile.wide_parameters = job_.parameter_dtype != job_.dtype;
  tile.weight = parameter(operand::weight);
  tile.bias = parameter(operand::bias);
  if (tile.weight != nullptr) tile.weight_rows = lanes_.offsets(operand::weight);
  if (tile.bias != nullptr) tile.bias_rows = lanes_.offsets(operand::bias);
  kernel(tile);
  if (stage.move)
    stage.move->run(base_of(operand::out), stage.data, ahead_, is_streamed(route(operand::out).access));
}

void RowWorker::summarise_folded(RowTile tile, Summaries result) {
  const Index fold = job_.tiling.fold;
  const Index lanes = tile.columns;
  const Index left = tile.rows % fold;
  const auto summarise_rows = [&] {
    if (job_.statistic == Statistic::exponentials) std::fill_n(folded_.first, tile.columns, -HUGE_VAL);
    kernels_.summarise(tile, job_.statistic, folded_);
  };
  const Grid rest{tile.x.row(tile.rows - left), tile.x.rows, tile.x.columns};
  tile.x.rows.step *= fold;
  tile.columns *= fold;
  tile.rows /= fold;
  summarise_rows();
  Index terms = tile.rows;
  for (Index half = tile.columns / 2; half >= lanes; half /= 2, terms *= 2) {
    merge(job_.statistic, folded_, terms, folded_.from(half), terms, half);
  }
  merge(job_.statistic, result, 0, folded_, terms, lanes);
  if (left == 0) return;
  tile.x = rest;
  tile.columns = lanes;
  tile.rows = left;
  summarise_rows();
  merge(job_.statistic, result, terms, folded_, left, lanes);
}

Index RowWorker::summarise(Index segment, Summaries result) {
  const Index lanes = lanes_.size();
  Index known = 0;
  const Index first = first_block(segment);
  for (Index block = first, last = first_block(segment + 1); block < last; ++block) {
    select_terms(block, first, last, passes_over(job_.statistic), job_.tiling.reduces());
    const Summaries target = known == 0 ? result : latest_;
    // Starting from the maximum so far spares most merges an exp.
    if (job_.statistic == Statistic::exponentials) {
      for (Index i = 0; i < lanes; ++i) target.first[i] = known == 0 ? -HUGE_VAL : result.first[i];
    }
    RowTile tile = input_tile();
    if (!job_.tiling.reduces() && job_.tiling.along_terms && job_.tiling.terms.blocks == 1) {
      tile.ahead_bytes = 0;
    }
    if (tile.rows >= job_.tiling.fold && job_.tiling.fold > 1) {
      summarise_folded(tile, target);
    } else {
      kernels_.summarise(tile, job_.statistic, target);
    }
    if (known > 0) merge(job_.statistic, result, known, latest_, terms_.size(), lanes);
    known += terms_.size();
  }
  return known;
}

void RowWorker::transform(Index segment, Scales scales) {
  const auto kernel = exponentiates() ? kernels_.exponentiate : kernels_.scale;
  const Index first = first_block(segment);
  for (Index block = first, last = first_block(segment + 1); block < last; ++block) {
    select_terms(block, first, last, 1, true);
    write_tile([&](const RowTile& tile) { kernel(tile, scales); });
  }
}

void RowWorker::normalise(Epsilon eps) {
  select_terms(0, 0, 1, job_.tiling.along_terms ? 1 : passes_over(job_.statistic) + 1, true);
  write_tile([&](const RowTile& tile) {
    if (exponentiates()) {
      kernels_.softmax(tile, powers_);
    } else {
      kernels_.normalise(tile, job_.statistic, eps);
    }
  });
}

}  // namespace stridecheck::cpu
