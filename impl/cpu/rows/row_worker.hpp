// One thread's view of a row tiling. It stages the tiles that are not contiguous.
#pragma once

#include "stridecheck/impl/cpu/kernels.hpp"
#include "stridecheck/impl/cpu/rows/row_kernels.hpp"
#include "stridecheck/impl/cpu/tile_side.hpp"
#include "stridecheck/impl/plan/row_tiling.hpp"

namespace stridecheck::cpu {

struct RowJob {
  const plan::RowTiling& tiling;
  DType dtype;
  Statistic statistic;
  const Options& options;
  bool stream = false;
  Index next_job_bytes = 0;  ///< From this job's x to that of the next, which is read while this one writes.
};

/// The blocks of one side of a row tiling.
class BlockCursor {
 public:
  BlockCursor(const plan::Side& side, Scratch& scratch)
      : side_(side), inner_(side.inner(), side.block, plan::max_operands, scratch) {}

  void select(Index block) {
    if (block == block_) return;
    block_ = block;
    const Index outer = side_.outer().empty() ? 0 : block / inner_.tiles();
    inner_.select(block - outer * inner_.tiles());
    position_ = outer * plan::volume(side_.inner()) + inner_.first();
    outer_ = plan::Odometer(side_.outer(), outer).offsets();
  }

  Index block() const { return block_; }
  /// Of the block's first cell, among all of the side's.
  Index position() const { return position_; }
  Index size() const { return inner_.size(); }
  Index start(int operand) const { return outer_[operand] + inner_.start(operand); }
  Offsets offsets(int operand) const { return inner_.offsets(operand); }

 private:
  const plan::Side& side_;
  TileSide inner_;
  Index block_ = -1;
  Index position_ = 0;
  plan::PerOperand outer_{};
};

class RowWorker {
 public:
  explicit RowWorker(const RowJob& job);
  RowWorker(const RowWorker&) = delete;
  RowWorker& operator=(const RowWorker&) = delete;
  ~RowWorker();

  void select_lanes(Index block) { lanes_.select(block); }
  const BlockCursor& lanes() const { return lanes_; }

  /// These work on the selected lanes. The first returns the number of terms in the segment.
  Index summarise(Index segment, Summaries result);
  void transform(Index segment, Scales scales);
  /// For a tiling along terms that has one block of them.
  void softmax();

 private:
  /// A buffer for one operand, and the blocks that it holds.
  struct Stage {
    Grid grid;
    std::array<Index, 2> blocks{-1, -1};
  };

  Index first_block(Index segment) const {
    return job_.tiling.terms.blocks() * segment / job_.tiling.segments;
  }
  Grid grid_of(int k) const;
  RowTile input_tile();
  const std::byte* parameter(int k);
  template <class Kernel>
  void write_tile(Kernel kernel);

  const RowJob& job_;
  const RowKernels& kernels_;
  const Movers& movers_;
  Index size_;
  Scratch scratch_;
  BlockCursor lanes_;
  BlockCursor terms_;
  Summaries latest_;
  std::byte* powers_ = nullptr;
  std::array<Stage, plan::max_operands> stages_{};
};

}  // namespace stridecheck::cpu
