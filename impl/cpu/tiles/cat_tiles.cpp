#include "stridecheck/impl/cpu/tiles/cat_tiles.hpp"

#include <utility>

#include "stridecheck/impl/cpu/engine.hpp"
#include "stridecheck/impl/cpu/parallel.hpp"
#include "stridecheck/impl/cpu/tiles/tile_cursor.hpp"
#include "stridecheck/impl/cpu/tiles/tile_move.hpp"

namespace stridecheck::cpu {
namespace {

/// The slots of an axis's strides.
constexpr int output = 0;
constexpr int input = 1;
constexpr int gathered = 2;
constexpr int ordered = 3;

/// Inputs past these share the last one's move, and are not prefetched.
constexpr Index own_moves = Prefetcher::most_sources - 1;

struct CatTiling {
  const Call& call;
  int cat_axis;
  Dims order = {};  ///< The output's axes that are longer than 1, fastest first.
  plan::Axes axes = {};
  plan::Extents tile = {};
  int cat_position = 0;  ///< In `order`.
  Index widest = 0;      ///< Of the inputs, along the axis.
  /// Pieces too short for a vector are gathered into planes, which are then woven together.
  bool in_planes = false;
  bool stream = false;
  plan::Residence residence = plan::Residence::cache;

  bool prefetches() const { return residence == plan::Residence::memory; }
  Index size() const { return call.out.element_bytes(); }
  Index stride_of(const View& view, int position) const {
    return plan::stride_bytes(view, static_cast<int>(order[position]));
  }
};

/// As if the output were dense and as wide as one input, beside the first few inputs that differ.
plan::Extents shape_tile(const CatTiling& tiling, const plan::TileLimits& limits) {
  plan::Axes axes = tiling.axes;
  const Index total = std::exchange(axes[tiling.cat_position].extent, tiling.widest);
  lay_out(axes, output, tiling.size(), axes.size(), 0);
  plan::PerOperand sizes{tiling.size()};
  int operands = 1;
  const View* previous = nullptr;
  for (const View& view : tiling.call.inputs) {
    if (operands == plan::max_operands || view.count() == 0 ||
        (previous != nullptr && view.strides == previous->strides)) {
      continue;
    }
    for (int i = 0; i < axes.size(); ++i) axes[i].stride_bytes[operands] = tiling.stride_of(view, i);
    sizes[operands++] = tiling.size();
    previous = &view;
  }
  const Index pieces = divide_up(total, tiling.widest);
  const Index bytes =
      std::clamp(2 * pieces * limits.long_run_bytes, limits.cached_bytes / 4, 2 * limits.cached_bytes);
  plan::TileShape shape(axes, sizes);
  shape.fill(tiling.cat_position, tiling.cat_position + 1, [](int) { return max_size; });
  const auto within = [&](Index most) {
    return [&, most](int axis) { return shape.steps_for(most / pieces / tiling.size(), axis); };
  };
  shape.lengthen_runs(limits.long_run_bytes, {pieces, 1, 1, 1}, within(bytes));
  shape.fill(0, axes.size(), within(std::min(bytes, 2 * limits.staging_bytes)));
  shape.even_out();
  plan::Extents tile = shape.extents();
  tile[tiling.cat_position] = total;
  return tile;
}

class CatRunner {
 public:
  CatRunner(const CatTiling& tiling, const Options& options)
      : tiling_(tiling),
        inputs_(tiling.call.inputs),
        movers_(movers(options.instruction_set)),
        tile_(tiling.axes, tiling.tile),
        next_(tiling.axes, tiling.tile) {
    tile_.select(0);
    const plan::Axes whole = tile_.axes();
    const Index elements = plan::volume(whole);
    const Index piece = elements / whole[tiling.cat_position].extent * tiling.widest;
    buffers_ = {scratch_.take(elements * tiling.size()), scratch_.take(elements * tiling.size())};
    deliver_.emplace(options, tiling.size(), elements, scratch_, tiling.residence);
    if (tiling.in_planes) weave_.emplace(options, tiling.size(), elements, scratch_, plan::Residence::cache);
    for (Index i = 0; i < std::min(own_moves, std::ssize(inputs_)); ++i) {
      fetches_[i].move.emplace(options, tiling.size(), piece, scratch_, tiling.residence);
      if (!tiling.prefetches() || inputs_[i].count() == 0) continue;
      fetches_[i].lines = {part_of(whole, inputs_[i]), input,   tiling.size(), 1,
                           LineList::Part::all,        scratch_};
    }
    const bool streams =
        tiling.stream &&
        contiguous_start(tiling.axes, tiling.tile, output, tiling.size()).second * tiling.size() >=
            options.tuning.tiles.least_streamed_bytes();
    if (tiling.prefetches()) {
      out_lines_ = {whole,   output, tiling.size(), 1, streams ? LineList::Part::edges : LineList::Part::all,
                    scratch_};
    }
  }

  void run(Index first, Index last) {
    for (Index number = first; number < last; ++number) {
      tile_.select(number);
      if (tile_.shape() != shape_) plan_for_shape();
      if (tiling_.prefetches()) aim(number + 1);
      Index position = 0;
      for (Index i = 0; i < std::ssize(inputs_); ++i) {
        if (inputs_[i].count() > 0) fetch(inputs_[i], position, fetches_[std::min(i, own_moves - 1)]);
        position += inputs_[i].shape[tiling_.cat_axis];
      }
      if (weave_) weave_->run(buffers_[1], buffers_[0], ahead_);
      if (deliver_) {
        deliver_->run(tiling_.call.out.bytes() + tile_.offsets()[output], buffers_[weave_ ? 1 : 0], ahead_,
                      tiling_.stream);
      }
    }
    if (tiling_.stream) movers_.fence();
  }

 private:
  struct Fetch {
    std::optional<TileMove> move;
    const View* planned_for = nullptr;
    LineList lines;
  };

  plan::Axes part_of(plan::Axes tile, const View& view) const {
    tile[tiling_.cat_position].extent = view.shape[tiling_.cat_axis];
    for (int i = 0; i < tile.size(); ++i) tile[i].stride_bytes[input] = tiling_.stride_of(view, i);
    return tile;
  }

  const std::byte* start_of(const View& view, const TileCursor& tile) const {
    const std::byte* start = view.bytes();
    for (int i = 0; i < tiling_.axes.size(); ++i) start += tile.first(i) * tiling_.stride_of(view, i);
    return start;
  }

  void plan_for_shape() {
    shape_ = tile_.shape();
    axes_ = tile_.axes();
    lay_out(axes_, ordered, tiling_.size(), axes_.size(), 0);
    // In planes, the axis of the cat comes last.
    const auto cat_axis = axes_.begin() + tiling_.cat_position;
    if (weave_) std::rotate(cat_axis, cat_axis + 1, axes_.end());
    lay_out(axes_, gathered, tiling_.size(), axes_.size(), 0);
    if (weave_) std::rotate(cat_axis, axes_.end() - 1, axes_.end());
    if (weave_) weave_->plan(between(axes_, ordered, gathered));
    if (deliver_) deliver_->plan(between(axes_, output, ordered));
    for (Fetch& fetch : fetches_) fetch.planned_for = nullptr;
  }

  void aim(Index number) {
    next_.select(number);
    ahead_.clear();
    for (Index i = 0; i < std::min(own_moves, std::ssize(inputs_)); ++i) {
      if (inputs_[i].count() > 0) ahead_.add(start_of(inputs_[i], next_), fetches_[i].lines);
    }
    ahead_.add(tiling_.call.out.bytes() + next_.offsets()[output], out_lines_);
    ahead_.spread_over(plan::volume(axes_) * tiling_.size() * (weave_ ? 3 : 2));
  }

  void fetch(const View& view, Index position, Fetch& own) {
    if (!own.move) return;
    if (own.planned_for == nullptr || own.planned_for->shape != view.shape ||
        own.planned_for->strides != view.strides) {
      own.move->plan(between(part_of(axes_, view), gathered, input));
      own.planned_for = &view;
    }
    own.move->run(buffers_[0] + position * axes_[tiling_.cat_position].stride_bytes[gathered],
                  start_of(view, tile_), ahead_);
  }

  const CatTiling& tiling_;
  std::span<const View> inputs_;
  const Movers& movers_;
  Scratch scratch_;
  TileCursor tile_;
  TileCursor next_;
  std::array<std::byte*, 2> buffers_{};
  std::array<Fetch, own_moves> fetches_;
  std::optional<TileMove> weave_;
  std::optional<TileMove> deliver_;
  LineList out_lines_;
  Prefetcher ahead_;
  int shape_ = -1;
  plan::Axes axes_;
};

}  // namespace

bool cat_in_tiles(const Call& call, int axis, bool stream, const Options& options) {
  const View& out = call.out;
  const plan::TileLimits& limits = options.tuning.tiles;
  const Index bytes = out.count() * out.element_bytes();
  const Index line_bytes = out.shape[axis] * out.element_bytes();
  if (out.shape[axis] == 1 || bytes <= 2 * limits.staging_bytes || line_bytes > limits.cached_bytes / 8) {
    return false;
  }
  const Index piece_bytes = std::abs(out.strides[axis]) * line_bytes / std::ssize(call.inputs);
  if (piece_bytes >= limits.long_run_bytes) return false;

  CatTiling tiling{call, axis};
  const Dims order = memory_order(out.strides);
  for (int i = order.size() - 1; i >= 0; --i) {
    const int own = static_cast<int>(order[i]);
    if (out.shape[own] == 1) continue;
    if (own == axis) tiling.cat_position = tiling.order.size();
    tiling.order.push_back(own);
    tiling.axes.push_back({out.shape[own], {plan::stride_bytes(out, own)}});
  }
  for (const View& view : call.inputs) tiling.widest = std::max(tiling.widest, view.shape[axis]);
  tiling.tile = shape_tile(tiling, limits);
  tiling.in_planes = piece_bytes < shuffle_bytes;
  tiling.stream = stream;
  tiling.residence = residence_for(2 * bytes, options);
  options.note_plan([&] {
    return fmt::format("cat{}: {}", tiling.in_planes ? " in planes" : "",
                       to_string(tiling.axes, tiling.tile, 1));
  });
  parallel_for(plan::tile_count(tiling.axes, tiling.tile), 2 * bytes, options,
               [&](Index first, Index last) { CatRunner(tiling, options).run(first, last); });
  return true;
}

}  // namespace stridecheck::cpu
