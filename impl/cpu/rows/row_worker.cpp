#include "stridecheck/impl/cpu/rows/row_worker.hpp"

#include <cmath>

namespace stridecheck::cpu {

namespace operand = plan::operand;

RowWorker::RowWorker(const RowJob& job)
    : job_(job),
      kernels_(row_kernels(job.options.instruction_set, job.dtype)),
      movers_(movers(job.options.instruction_set)),
      size_(job.tiling.element_bytes),
      lanes_(job.tiling.lanes, scratch_),
      terms_(job.tiling.terms, scratch_),
      latest_(Summaries::take(scratch_, job.tiling.lanes.block)) {
  // All of it is taken now, since a caller may take more while this worker lives.
  const plan::RowTiling& tiling = job.tiling;
  const Index columns = tiling.along_terms ? tiling.terms.block : tiling.lanes.block;
  const Index rows = tiling.along_terms ? tiling.lanes.block : tiling.terms.block;
  const Index pitch = columns * size_ < 256 ? columns * size_ : padded_pitch(columns * size_);
  for (const int k : {operand::out, operand::x}) {
    stages_[k].grid = {scratch_.take(rows * pitch), {pitch}, {size_}};
  }
  for (const int k : {operand::weight, operand::bias}) {
    stages_[k].grid = {scratch_.take(tiling.terms.block * size_), {}, {size_}};
  }
  powers_ = scratch_.take(tiling.terms.block * bytes_of(compute_type(job.dtype)));
}

RowWorker::~RowWorker() {
  if (job_.stream) movers_.fence();
}

Grid RowWorker::grid_of(int k) const {
  std::byte* base = job_.tiling.origin[k] + lanes_.start(k) + terms_.start(k);
  return job_.tiling.along_terms ? Grid{base, lanes_.offsets(k), terms_.offsets(k)}
                                 : Grid{base, terms_.offsets(k), lanes_.offsets(k)};
}

RowTile RowWorker::input_tile() {
  const bool along_terms = job_.tiling.along_terms;
  RowTile tile{grid_of(operand::x),
               {},
               (along_terms ? lanes_ : terms_).size(),
               (along_terms ? terms_ : lanes_).size(),
               along_terms};
  if (tile.x.columns.has_step(size_)) {
    // Along terms, the next tile. Across lanes, a row or a few further down.
    const Index rows_ahead = along_terms ? tile.rows : divide_up(8192, tile.columns * size_);
    const bool row_goes_on = along_terms && job_.tiling.terms.blocks() > 1;
    tile.ahead_bytes = row_goes_on ? 2048 : rows_ahead * tile.x.rows.step;
    return tile;
  }
  Stage& stage = stages_[operand::x];
  const std::array blocks{lanes_.block(), terms_.block()};
  if (stage.blocks != blocks) movers_.move(stage.grid, tile.x, {tile.rows, tile.columns, size_});
  stage.blocks = blocks;
  tile.x = stage.grid;
  return tile;
}

const std::byte* RowWorker::parameter(int k) {
  if (job_.tiling.origin[k] == nullptr) return nullptr;
  const Grid source{job_.tiling.origin[k] + lanes_.start(k) + terms_.start(k), {}, terms_.offsets(k)};
  if (source.columns.has_step(size_)) return source.base;
  Stage& stage = stages_[k];
  if (stage.blocks[1] != terms_.block()) movers_.move(stage.grid, source, {1, terms_.size(), size_});
  stage.blocks[1] = terms_.block();
  return stage.grid.base;
}

template <class Kernel>
void RowWorker::write_tile(Kernel kernel) {
  RowTile tile = input_tile();
  const Grid out = grid_of(operand::out);
  const bool direct = out.columns.has_step(size_);
  tile.out = direct ? out : stages_[operand::out].grid;
  tile.stream =
      direct && job_.stream && tile.columns * size_ >= job_.options.tuning.tiles.short_run_bytes * 2;
  if (job_.next_job_bytes != 0 && tile.ahead_bytes != 0) tile.ahead_bytes = job_.next_job_bytes;
  tile.weight = parameter(operand::weight);
  tile.bias = parameter(operand::bias);
  tile.weight_rows = lanes_.offsets(operand::weight);
  tile.bias_rows = lanes_.offsets(operand::bias);
  kernel(tile);
  if (direct) return;
  // The movers transpose toward contiguous rows, so the sides change places if out's are its columns.
  if (out.rows.has_step(size_)) {
    movers_.move({out.base, out.columns, out.rows}, {tile.out.base, tile.out.columns, tile.out.rows},
                 {tile.columns, tile.rows, size_});
  } else {
    movers_.move(out, tile.out, {tile.rows, tile.columns, size_});
  }
}

Index RowWorker::summarise(Index segment, Summaries result) {
  const Index lanes = lanes_.size();
  Index known = 0;
  for (Index block = first_block(segment), last = first_block(segment + 1); block < last; ++block) {
    terms_.select(block);
    const Summaries target = known == 0 ? result : latest_;
    // Starting from the maximum so far spares most merges an exp.
    if (job_.statistic == Statistic::exponentials) {
      for (Index i = 0; i < lanes; ++i) target.first[i] = known == 0 ? -HUGE_VAL : result.first[i];
    }
    kernels_.summarise(input_tile(), job_.statistic, target);
    if (known > 0) merge(job_.statistic, result, known, latest_, terms_.size(), lanes);
    known += terms_.size();
  }
  return known;
}

void RowWorker::transform(Index segment, Scales scales) {
  const auto kernel = job_.statistic == Statistic::exponentials ? kernels_.exponentiate : kernels_.scale;
  for (Index block = first_block(segment), last = first_block(segment + 1); block < last; ++block) {
    terms_.select(block);
    write_tile([&](const RowTile& tile) { kernel(tile, scales); });
  }
}

void RowWorker::softmax() {
  terms_.select(0);
  write_tile([&](const RowTile& tile) { kernels_.softmax(tile, powers_); });
}

}  // namespace stridecheck::cpu
