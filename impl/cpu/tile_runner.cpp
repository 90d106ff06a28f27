#include "stridecheck/impl/cpu/tile_runner.hpp"

#include <utility>

#include "stridecheck/impl/cpu/any_span.hpp"
#include "stridecheck/impl/cpu/tile_walk.hpp"

namespace stridecheck::cpu {
namespace {

using plan::Access;

constexpr int max_engine_operands = 3;

constexpr Index lead_bytes = 2048;

/// What to prefetch during each row: a later row of this tile, or an early one of the next.
struct Lookahead {
  Grid tile;
  Grid next;
  Index lead_rows = 0;
  Index rows = 0;
  Index next_rows = 0;

  const std::byte* at(Index row) const {
    row += lead_rows;
    return row < rows ? tile.row(row) : next.row(std::min(row - rows, next_rows - 1));
  }
};

class TileRunner {
 public:
  TileRunner(const TileJob& job, Index first)
      : job_(job), tiling_(job.tiling), nest_(job.tiling.nest), tile_(tiling_, first, scratch_) {
    if (job.prefetch) next_.emplace(tiling_, first, scratch_);
  }

  void run(Index tiles) {
    for (Index done = 0; done < tiles; ++done) {
      if (done > 0) tile_.advance();
      if (next_) next_->advance();
      run_tile();
    }
    if (job_.stream) job_.movers.fence();
  }

 private:
  /// What a staging buffer holds. A broadcast input is staged once for many tiles.
  struct Contents {
    const std::byte* base = nullptr;
    GridShape shape;
    std::array<Index, 2> keys{};

    friend bool operator==(const Contents&, const Contents&) = default;
  };

  Index row_bytes(int k) const { return tile_.columns().size() * tiling_.cell_bytes(k); }
  bool is_direct(int k) const { return tiling_.access[k] == Access::direct; }

  void run_tile() {
    for (int k = 0; k < nest_.operands; ++k) grids_[k] = tile_.grid(k);
    const Grid out = grids_[0];
    if (job_.kernel.is_copy && can_move_straight()) {
      job_.movers.move(out, grids_[1], tile_.shape(0));
      return;
    }
    for (int k = 0; k < nest_.operands; ++k) {
      if (!is_direct(k)) stage(k);
    }
    run_rows();
    if (!is_direct(0)) job_.movers.move(out, grids_[0], tile_.shape(0));
  }

  /// A transpose writes each row in small pieces, which is slow if rows compete for cache sets.
  bool can_move_straight() const {
    const Offsets& rows = grids_[0].rows;
    if (!is_direct(0)) return tiling_.access[1] != Access::transposed || rows.table == nullptr;
    if (job_.stream || is_direct(1)) return false;
    return tiling_.access[1] == Access::gathered ||
           (rows.table == nullptr && (rows.step % 512 != 0 || tile_.rows().size() <= 32));
  }

  /// Rows are packed end to end, which lets one span cover the tile, unless that would leave them
  /// unaligned for nothing or crowd them into a few cache sets.
  Index pitch_of(int k) const {
    const Index bytes = tiling_.tile_columns * tiling_.cell_bytes(k);
    const bool crowded = tiling_.access[k] == Access::transposed && bytes % 256 == 0;
    return crowded || tile_.columns().tiles() > 1 ? padded_pitch(bytes) : bytes;
  }

  void stage(int k) {
    if (buffers_[k].base == nullptr) {
      const Index pitch = pitch_of(k);
      buffers_[k] = {scratch_.take(pitch * tiling_.tile_rows), {pitch}, {tiling_.cell_bytes(k)}};
    }
    const Contents wanted{grids_[k].base, tile_.shape(k), {tile_.rows().key(k), tile_.columns().key(k)}};
    if (k == 0 ? job_.kernel.reads_out : wanted != contents_[k]) {
      job_.movers.move(buffers_[k], grids_[k], wanted.shape);
    }
    contents_[k] = wanted;
    grids_[k] = buffers_[k];
  }

  void run_rows() {
    Index rows = tile_.rows().size();
    Index count = tile_.columns().size() * tiling_.cell;
    bool rows_adjoin = true;
    for (int k = 0; k < nest_.operands; ++k) {
      rows_adjoin = rows_adjoin && grids_[k].rows.has_step(row_bytes(k));
    }
    if (rows_adjoin) count *= std::exchange(rows, 1);
    std::array<Lookahead, max_engine_operands> ahead{};
    for (int k = 0; k < nest_.operands && next_; ++k) ahead[k] = lookahead(k, *next_);
    const bool stream = job_.stream && is_direct(0);
    for (Index row = 0; row < rows; ++row) {
      Spans spans{grids_[0].row(row), {grids_[1].row(row), grids_[2].row(row)}, count, stream};
      for (int k = 0; k < nest_.operands && next_; ++k) spans.coming[k] = ahead[k].at(row);
      if (job_.kernel.is_copy) {
        job_.movers.copy(spans.out, spans.in[0], count * nest_.element_bytes[0], stream, spans.coming[1]);
      } else {
        run_any_span(job_.kernel, spans, nest_.element_bytes);
      }
    }
  }

  /// Hardware prefetching needs longer runs than a tile's rows, and stops at every page.
  Lookahead lookahead(int k, const TileWalk& next) const {
    const Grid& grid = grids_[k];
    const Index rows = tile_.rows().size();
    if (!is_direct(k)) {
      // The next tile's source, if it is one run, is read while this tile is written.
      const Grid source = next.grid(k);
      const Index column_bytes = rows * tiling_.cell_bytes(k);
      const bool one_run =
          k > 0 && tiling_.access[k] == Access::transposed && source.columns.has_step(column_bytes);
      return {one_run ? Grid{source.base, {row_bytes(k)}, {}} : grid, {}, 0, rows, rows};
    }
    if (row_bytes(k) >= 2 * lead_bytes || rows == 1 || grid.rows.has_step(row_bytes(k))) {
      // On a long run, only a slow kernel gains.
      return {{grid.base + (job_.kernel.cost > 1 ? lead_bytes : 0), grid.rows, {}}, {}, 0, rows, rows};
    }
    const Index lead = std::min({divide_up(lead_bytes, row_bytes(k)), rows});
    return {grid, next.grid(k), lead, rows, next.rows().size()};
  }

  const TileJob& job_;
  const plan::Tiling& tiling_;
  const plan::LoopNest& nest_;
  Scratch scratch_;
  TileWalk tile_;
  std::optional<TileWalk> next_;
  std::array<Grid, max_engine_operands> grids_{};
  std::array<Grid, max_engine_operands> buffers_{};
  std::array<Contents, max_engine_operands> contents_{};
};

}  // namespace

Index count_tiles(const plan::Tiling& tiling) {
  return divide_up(plan::volume(tiling.columns()), tiling.tile_columns) *
         divide_up(plan::volume(tiling.rows()), tiling.tile_rows) * plan::volume(tiling.outer());
}

void run_tiles(const TileJob& job, Index first, Index last) { TileRunner(job, first).run(last - first); }

}  // namespace stridecheck::cpu
