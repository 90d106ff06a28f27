// One thread's view of a row tiling. It stages the tiles that are not contiguous.
#pragma once

#include "stridecheck/impl/cpu/kernels.hpp"
#include "stridecheck/impl/cpu/rows/row_kernels.hpp"
#include "stridecheck/impl/cpu/tiles/tile_cursor.hpp"
#include "stridecheck/impl/cpu/tiles/tile_move.hpp"
#include "stridecheck/impl/plan/row_tiling.hpp"

namespace stridecheck::cpu {

struct RowJob {
  enum class Results : std::uint8_t { scaled_and_shifted, powers };

  const plan::RowTiling& tiling;
  DType dtype;
  Statistic statistic;
  const Options& options;
  DType parameter_dtype = dtype;
  Results results = Results::scaled_and_shifted;
  Index next_job_bytes = 0;  ///< From this job's x to that of the next, which is read while this one writes.
};

/// The blocks of one side of a row tiling.
class BlockCursor {
 public:
  /// With `lists`, it knows where each cell of a block lies.
  BlockCursor(const plan::Side& side, bool lists, Scratch& scratch)
      : cursor_(side.axes, side.tile),
        block_cells_(side.block),
        tables_(lists && side.axes.size() > 1 ? scratch.take<Index>(plan::max_operands * side.block)
                                              : nullptr),
        lists_(lists) {}

  void select(Index block);

  Index block() const { return cursor_.number(); }
  int shape() const { return shape_; }
  const plan::Axes& axes() const { return axes_; }
  Index size() const { return size_; }
  Index start(int operand) const { return cursor_.offsets()[operand]; }
  Offsets offsets(int operand) const { return offsets_[operand]; }

 private:
  TileCursor cursor_;
  Index block_cells_;
  Index* tables_;
  bool lists_;
  int shape_ = -1;
  plan::Axes axes_;
  Index size_ = 0;
  std::array<Offsets, plan::max_operands> offsets_{};
};

class RowWorker {
 public:
  enum class Work : std::uint8_t { reads, writes };

  RowWorker(const RowJob& job, Work work);
  RowWorker(const RowWorker&) = delete;
  RowWorker& operator=(const RowWorker&) = delete;
  ~RowWorker();

  void select_lanes(Index block) { lanes_.select(block); }
  const BlockCursor& lanes() const { return lanes_; }

  /// These work on the selected lanes. The first returns the number of terms in the segment.
  Index summarise(Index segment, Summaries result);
  void transform(Index segment, Scales scales);
  /// Both at once, for a fused tiling.
  void normalise(Epsilon eps);

 private:
  /// The buffer of an operand that is staged.
  struct Stage {
    std::optional<TileMove> move;
    std::byte* data = nullptr;
    Index pitch = 0;
    std::array<int, 2> shapes{-1, -1};  ///< Of the blocks that the move is planned for.
    std::array<Index, 2> blocks{-1, -1};
  };

  Index first_block(Index segment) const { return job_.tiling.terms.blocks * segment / job_.tiling.segments; }
  const BlockCursor& columns() const { return job_.tiling.along_terms ? terms_ : lanes_; }
  const BlockCursor& rows() const { return job_.tiling.along_terms ? lanes_ : terms_; }
  std::byte* base_of(int k) const { return job_.tiling.origin[k] + lanes_.start(k) + terms_.start(k); }
  Index row_bytes() const { return columns().size() * size_; }
  plan::Route route(int k) const { return job_.tiling.routes[k]; }
  bool exponentiates() const { return job_.results == RowJob::Results::powers; }
  void prepare_operand(int k);
  /// Null unless the operand is staged.
  TileMove* planned_move(int k);
  void select_terms(Index block, Index first, Index last, Index passes, bool writes);
  RowTile input_tile();
  void summarise_folded(RowTile tile, Summaries result);
  const std::byte* parameter(int k);
  template <class Kernel>
  void write_tile(Kernel kernel);

  const RowJob& job_;
  const RowKernels& kernels_;
  const Movers& movers_;
  Index size_;
  Index parameter_size_;
  Scratch scratch_;
  BlockCursor lanes_;
  BlockCursor terms_;
  TileCursor next_lanes_;
  TileCursor next_terms_;
  Summaries latest_;
  Summaries folded_;
  std::byte* powers_ = nullptr;
  std::array<Stage, plan::max_operands> stages_{};
  std::array<LineList, 2> lines_;  ///< Of out and x.
  Prefetcher ahead_;
};

}  // namespace stridecheck::cpu
