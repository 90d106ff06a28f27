#include "stridecheck/impl/cpu/tiles/tile_runner.hpp"

#include <bit>

#include "stridecheck/impl/cpu/any_span.hpp"
#include "stridecheck/impl/cpu/tiles/offset_table.hpp"
#include "stridecheck/impl/cpu/tiles/stepped_span.hpp"
#include "stridecheck/impl/cpu/tiles/tile_cursor.hpp"
#include "stridecheck/impl/cpu/tiles/tile_move.hpp"

namespace stridecheck::cpu {
namespace {

using plan::Access;
using plan::Prefetch;

constexpr int max_engine_operands = 3;

/// The slot of an axis's strides that describes a staging buffer.
constexpr int buffer = 3;

/// Of the output, between turns of the prefetcher.
constexpr Index piece_bytes = 1024;

/// How far ahead a slow kernel reads on a long run.
constexpr Index lead_bytes = 2048;

class TileRunner {
 public:
  explicit TileRunner(const TileJob& job)
      : job_(job),
        tiling_(job.tiling),
        nest_(job.tiling.nest),
        kernel_(job.kernel),
        sizes_(nest_.element_bytes),
        movers_(movers(job.options.instruction_set)),
        cursors_{TileCursor(nest_.axes, tiling_.tile, tiling_.walk_axis),
                 TileCursor(nest_.axes, tiling_.tile, tiling_.walk_axis)},
        ahead_(tiling_.residence) {
    cursors_[0].select(0);
    const plan::Axes whole = cursors_[0].axes();
    const Index elements = plan::volume(whole);
    for (int k = 0; k < nest_.operands; ++k) {
      const Index size = nest_.element_bytes[k];
      const auto [access, prefetch] = tiling_.routes[k];
      if (access == Access::constant) {
        sizes_[k] = masks_[k - 1] = 0;
        kernel_.context = &masks_;
      }
      steps_[k] = access == Access::stepped ? nest_.axes[0].stride_bytes[k] : sizes_[k];
      if (access == Access::moved || (is_staged(access) && (k > 0 || job.kernel.reads_out))) {
        stages_[k].fetch.emplace(job.options, size, elements, scratch_, tiling_.residence, tiling_.patches);
      }
      if (is_staged(access)) {
        const Index span = tiling_.span_elements();
        stages_[k].data = scratch_.take(elements / span * pitch_of(span * size));
      }
      if (access == Access::staged_streamed) {
        const Index spans = elements / tiling_.span_elements();
        drained_ = scratch_.take(spans * pitch_of(tiling_.span_elements() * size));
        span_table_ = scratch_.take<Index>(spans);
      } else if (k == 0 && access == Access::staged) {
        deliver_.emplace(job.options, size, elements, scratch_, tiling_.residence, tiling_.patches);
      }
      if (prefetch == Prefetch::next_tile) list_lines(whole, k);
    }
    plan_for(cursors_[0]);
  }

  /// "; from 1: transpose"
  std::string moves() const {
    std::string text;
    for (int k = 0; k < nest_.operands; ++k) {
      if (const auto& fetch = stages_[k].fetch) text += fmt::format("; from {}: {}", k, to_string(*fetch));
    }
    return deliver_ ? text + "; to 0: " + to_string(*deliver_) : text;
  }

  void run(Index first, Index last) {
    for (Index number = first; number < last; ++number) {
      TileCursor& tile = cursors_[number % 2];
      TileCursor& next = cursors_[1 - number % 2];
      tile.select(number);
      if (tile.shape() != shape_) plan_for(tile);
      if (reaches_next_tile_) {
        next.select(number + 1);
        aim(tile, next);
      }
      run_tile(tile, next);
      if (drained_ != nullptr) start_drain(tile);
    }
    drain_.finish();
  }

 private:
  struct Stage {
    std::optional<TileMove> fetch;
    std::byte* data = nullptr;
    const std::byte* holds = nullptr;  ///< A broadcast input is staged once for many tiles.
  };

  bool streams() const { return tiling_.routes[0].access == Access::streamed; }
  bool only_moves() const { return tiling_.routes[1].access == Access::moved; }
  bool any_fetches(Prefetch prefetch) const {
    return std::ranges::find(tiling_.routes, prefetch, &plan::Route::prefetch) != tiling_.routes.end();
  }

  Index pitch_of(Index span_bytes) const {
    return tiling_.shape != plan::Tiling::Shape::runs && span_bytes >= 256 ? padded_pitch(span_bytes)
                                                                           : span_bytes;
  }

  void list_lines(const plan::Axes& whole, int k) {
    const auto part =
        k == 0 && is_streamed(tiling_.routes[0].access) ? LineList::Part::edges : LineList::Part::all;
    const Index alignment = plan::tile_alignment(nest_.axes, tiling_.tile, k, nest_.origin[k]);
    lines_[k] = LineList(whole, k, nest_.element_bytes[k], alignment, part, scratch_);
  }

  void plan_for(const TileCursor& tile) {
    shape_ = tile.shape();
    plan::Axes axes = tile.axes();
    span_ = plan::volume(std::span(axes).first(tiling_.span_axes));
    if (drained_ != nullptr) {
      drain_.finish();
      const std::span<const plan::Axis> outer = std::span(axes).subspan(tiling_.span_axes);
      spans_ = plan::volume(outer);
      span_offsets_ = offsets_along(outer, 0, span_table_);
    }
    work_bytes_ = only_moves() ? 0 : plan::volume(axes) * nest_.element_bytes[0] * job_.kernel.cost;
    for (int k = 0; k < nest_.operands; ++k) {
      Stage& stage = stages_[k];
      stage.holds = nullptr;
      if (stage.data != nullptr) {
        lay_out(axes, buffer, nest_.element_bytes[k], tiling_.span_axes,
                pitch_of(span_ * nest_.element_bytes[k]));
      }
      if (stage.fetch) {
        stage.fetch->plan(between(axes, only_moves() ? 0 : buffer, k));
        work_bytes_ += stage.fetch->work_bytes();
      }
      if (k == 0 && deliver_) {
        deliver_->plan(between(axes, 0, buffer));
        work_bytes_ += deliver_->work_bytes();
      }
      for (plan::Axis& axis : axes) {
        if (stage.data != nullptr) axis.stride_bytes[k] = axis.stride_bytes[buffer];
        axis.stride_bytes[buffer] = 0;
      }
    }
    rows_ = {axes.begin() + tiling_.span_axes, axes.end()};
    merge_neighbours(rows_);
    if (rows_.empty()) rows_.push_back({});
  }

  void aim(const TileCursor& tile, const TileCursor& next) {
    ahead_.clear();
    Index work_bytes = work_bytes_;
    for (int k = nest_.operands - 1; k >= 0; --k) {
      if (next.offsets()[k] != tile.offsets()[k]) ahead_.add(nest_.origin[k] + next.offsets()[k], lines_[k]);
      const Stage& stage = stages_[k];
      if (stage.fetch && stage.holds == nest_.origin[k] + tile.offsets()[k]) {
        work_bytes -= stage.fetch->work_bytes();
      }
    }
    ahead_.spread_over(work_bytes, drained_ != nullptr ? &drain_ : nullptr);
  }

  /// The output's two buffers take turns.
  void start_drain(const TileCursor& tile) {
    drain_.finish();
    std::swap(stages_[0].data, drained_);
    const Index bytes = span_ * nest_.element_bytes[0];
    drain_.start({nest_.origin[0] + tile.offsets()[0], span_offsets_, {}}, drained_, pitch_of(bytes), spans_,
                 bytes);
  }

  void run_tile(const TileCursor& tile, const TileCursor& next) {
    std::array<std::byte*, max_engine_operands> bases{};
    for (int k = 0; k < nest_.operands; ++k) {
      Stage& stage = stages_[k];
      bases[k] = nest_.origin[k] + tile.offsets()[k];
      if (stage.fetch && stage.holds != bases[k]) {
        stage.fetch->run(only_moves() ? bases[0] : stage.data, bases[k], ahead_);
      }
      if (stage.data == nullptr) continue;
      if (k > 0) stage.holds = bases[k];
      bases[k] = stage.data;
    }
    if (only_moves()) return;
    const std::span<const plan::Axis> outer = std::span(rows_).subspan(1);
    plan::Odometer position(outer, 0);
    for (Index left = plan::volume(outer); left > 0; --left, position.advance()) {
      const plan::PerOperand& offsets = position.offsets();
      run_rows({bases[0] + offsets[0], bases[1] + offsets[1], bases[2] + offsets[2]},
               left == 1 ? &next : nullptr);
    }
    if (deliver_) deliver_->run(nest_.origin[0] + tile.offsets()[0], stages_[0].data, ahead_);
  }

  /// The spans along the first axis of `rows_`. They are the tile's last if `next` is given.
  void run_rows(const std::array<std::byte*, max_engine_operands>& bases, const TileCursor* next) {
    const plan::Axis row = rows_[0];
    const Index bytes = span_ * nest_.element_bytes[0];
    const Index lead = tiling_.routes[0].prefetch == Prefetch::rows_ahead
                           ? std::min(divide_up(lead_bytes, bytes), row.extent)
                           : 0;
    for (Index i = 0; i < row.extent; ++i) {
      const auto at = [&](int k) { return bases[k] + i * row.stride_bytes[k]; };
      const auto coming = [&](int k) {
        if (tiling_.routes[k].prefetch != Prefetch::rows_ahead) return at(k);
        if (i + lead < row.extent || next == nullptr) return at(k) + lead * row.stride_bytes[k];
        return nest_.origin[k] + next->offsets()[k] + (i + lead - row.extent) * row.stride_bytes[k];
      };
      if (job_.kernel.is_copy) {
        movers_.copy(at(0), at(1), bytes, streams(), ahead_);
      } else if (lead > 0) {
        run_any_span(kernel_, {at(0), {at(1), at(2)}, span_, false, {coming(0), coming(1), coming(2)}},
                     sizes_);
        ahead_.did(bytes * job_.kernel.cost);
      } else if (has_steps_) {
        run_stepped_span(kernel_, {at(0), {at(1), at(2)}, span_, streams()}, sizes_, steps_, movers_);
      } else {
        run_span(at(0), at(1), at(2));
      }
    }
  }

  void run_span(std::byte* out, const std::byte* first, const std::byte* second) {
    const plan::PerOperand& size = sizes_;
    const SpanKernel& kernel = kernel_;
    if (!reaches_next_tile_ && (!streams() || span_ * size[0] >= 8 * piece_bytes)) {
      Spans spans{out, {first, second}, span_, streams()};
      if (fetches_in_kernel_) {
        spans.coming = {out + lead_bytes, first + lead_bytes, second + lead_bytes};
      }
      run_any_span(kernel, spans, size);
      return;
    }
    const Index piece = piece_bytes >> std::countr_zero(static_cast<std::uint64_t>(size[0]));
    // After the first piece, each starts a cache line.
    const Index skew = streams() ? reinterpret_cast<std::intptr_t>(out) % cache_line_bytes / size[0] : 0;
    for (Index done = 0, end = piece - skew; done < span_; done = end, end += piece) {
      if (end + piece / 2 > span_) end = span_;
      std::byte* const target = out + done * size[0];
      const std::array in{first + done * size[1], second + done * size[2]};
      const Index count = end - done;
      if (streams() && ((done == 0 && skew != 0) || (count & (kernel.granule - 1)) != 0 ||
                        count * size[0] % cache_line_bytes != 0)) {
        run_any_span(kernel, {ragged_.data(), in, count}, size);
        ahead_.did(count * size[0] * (kernel.cost - 1));
        movers_.copy(target, ragged_.data(), count * size[0], true, ahead_);
      } else {
        run_any_span(kernel, {target, in, count, streams()}, size);
        ahead_.did(count * size[0] * kernel.cost);
      }
    }
  }

  const TileJob& job_;
  const plan::Tiling& tiling_;
  const plan::LoopNest& nest_;
  SpanKernel kernel_;
  plan::PerOperand sizes_;    ///< Of an element, or 0 for a constant.
  plan::PerOperand steps_{};  ///< From one element of a span to the next.
  OffsetMasks masks_{-1, -1};
  const Movers& movers_;
  Scratch scratch_;
  std::array<TileCursor, 2> cursors_;  ///< They take turns as this tile and the next.
  std::array<Stage, max_engine_operands> stages_;
  std::optional<TileMove> deliver_;
  const bool reaches_next_tile_ = any_fetches(Prefetch::next_tile) || any_fetches(Prefetch::rows_ahead);
  const bool has_steps_ =
      std::ranges::find(tiling_.routes, Access::stepped, &plan::Route::access) != tiling_.routes.end();
  const bool fetches_in_kernel_ = any_fetches(Prefetch::in_kernel);
  std::array<LineList, max_engine_operands> lines_;
  Prefetcher ahead_;
  Drain drain_{movers_.stream};
  std::byte* drained_ = nullptr;  ///< The output's buffer for the tile before.
  Index* span_table_ = nullptr;
  Offsets span_offsets_;
  Index spans_ = 0;

  int shape_ = -1;
  Index span_ = 0;
  Index work_bytes_ = 0;
  plan::Axes rows_;  ///< From one span to the next, in the buffers of what is staged.
  /// For a piece that is streamed but is not whole cache lines.
  alignas(cache_line_bytes) std::array<std::byte, 2 * piece_bytes> ragged_;
};

}  // namespace

void run_tiles(const TileJob& job, Index first, Index last) {
  TileRunner runner(job);
  if (first == 0) job.options.note_plan([&] { return to_string(job.tiling) + runner.moves(); });
  const plan::Tiling& tiling = job.tiling;
  const Index walked = tiling.nest.axes[tiling.walk_axis].extent;
  const Index step = tiling.tile[tiling.walk_axis];
  const Index each = divide_up(walked, step);
  // Planning a move takes longer than running a small tile. So a short tile that ends each walk has its own
  // runner.
  const Index tile_bytes = plan::volume(plan::whole_tile(tiling.nest.axes, tiling.tile)) *
                           std::ranges::max(tiling.nest.element_bytes);
  if (walked % step != 0 && last - first >= 4 * each && tile_bytes <= job.options.tuning.tiles.direct_bytes) {
    TileRunner ends(job);
    for (Index end = first + each - 1 - first % each; end < last; first = end + 1, end += each) {
      runner.run(first, end);
      ends.run(end, end + 1);
    }
  }
  runner.run(first, last);
  if (is_streamed(tiling.routes[0].access)) movers(job.options.instruction_set).fence();
}

}  // namespace stridecheck::cpu
