#include <cstring>

#include "stridecheck/core/geometry.hpp"
#include "stridecheck/core/work.hpp"
#include "stridecheck/impl/cpu/engine.hpp"
#include "stridecheck/impl/cpu/families.hpp"
#include "stridecheck/impl/cpu/kernels.hpp"
#include "stridecheck/impl/cpu/parallel.hpp"
#include "stridecheck/impl/plan/lines.hpp"

namespace stridecheck::cpu {
namespace {

/// The output is written in its own order, a cell at a time: a run that is contiguous in both operands.
class Gatherer {
 public:
  Gatherer(const Call& call, const Options& options)
      : indices_(checked_indices(call)),
        lines_(plan::lines_of(std::array{call.out, call.inputs[0]},
                              from_front(call.attributes.axis, call.out.rank()))),
        cell_bytes_(call.out.element_bytes()),
        movers_(movers(options.instruction_set)) {
    plan::Axes& axes = lines_.outer;
    if (axes[0].stride_bytes[0] == cell_bytes_ && axes[0].stride_bytes[1] == cell_bytes_) {
      cell_bytes_ *= axes[0].extent;
      axes.erase(0);
    }
    while (!axes.empty() && plan::pace(axes[0], 0) < std::abs(lines_.step_bytes[0])) {
      inner_.push_back(axes[0]);
      axes.erase(0);
    }
    if (inner_.empty()) inner_.push_back({});
    stream_ = cell_bytes_ >= options.tuning.tiles.long_run_bytes / 4 &&
              stores_for(2 * stored_bytes(call.out), options) == Stores::streamed;
  }

  Index slices() const { return plan::volume(lines_.outer) * std::ssize(indices_); }

  void run(Index first, Index last) const {
    switch (cell_bytes_) {
      case 1: return walk(first, last, copy_cell<1>);
      case 2: return walk(first, last, copy_cell<2>);
      case 4: return walk(first, last, copy_cell<4>);
      case 8: return walk(first, last, copy_cell<8>);
      default: break;
    }
    walk(first, last, [&](std::byte* to, const std::byte* from, const std::byte* next) {
      movers_.copy_before(to, from, cell_bytes_, stream_, next);
    });
    if (stream_) movers_.fence();
  }

 private:
  template <std::size_t Bytes>
  static constexpr auto copy_cell =
      [](std::byte* to, const std::byte* from, const std::byte* /*next*/) { std::memcpy(to, from, Bytes); };

  template <class Copy>
  void walk(Index first, Index last, Copy copy_one) const {
    const Index count = std::ssize(indices_);
    const Index ahead = std::clamp<Index>(8192 / cell_bytes_, 1, 16);
    const Index out_step = lines_.step_bytes[0];
    const Index x_step = lines_.step_bytes[1];
    const plan::Axis cells = inner_[0];
    const std::span<const plan::Axis> rest = std::span(inner_).subspan(1);
    const Index repeats = plan::volume(rest);
    plan::Odometer outer(lines_.outer, first / count);
    for (Index done = first, start = first % count; done < last;
         done += count - start, start = 0, outer.advance()) {
      std::byte* const out = lines_.origin[0] + outer.offsets()[0];
      const std::byte* const x = lines_.origin[1] + outer.offsets()[1];
      const Index end = std::min(count, start + last - done);
      if (cells.extent == 1) {
        for (Index i = start; i < end; ++i)
          copy_one(out + i * out_step, x + indices_[i] * x_step,
                   x + indices_[std::min(i + ahead, count - 1)] * x_step);
        continue;
      }
      plan::Odometer place(rest, 0);
      for (Index i = start * repeats; i < end * repeats; ++i, place.advance()) {
        std::byte* const to = out + i / repeats * out_step + place.offsets()[0];
        const std::byte* const from = x + indices_[i / repeats] * x_step + place.offsets()[1];
        for (Index j = 0; j < cells.extent; ++j)
          copy_one(to + j * cells.stride_bytes[0], from + j * cells.stride_bytes[1],
                   from + (j + 1) * cells.stride_bytes[1]);
      }
    }
  }

  std::vector<Index> indices_;
  plan::Lines lines_;  ///< Its outer axes are those that are slower than the indexed one.
  plan::Axes inner_;
  Index cell_bytes_;
  const Movers& movers_;
  bool stream_ = false;
};

}  // namespace

void gather(const Call& call, const Options& options) {
  const Gatherer gatherer(call, options);
  parallel_for(gatherer.slices(), 3 * stored_bytes(call.out), options,
               [&](Index first, Index last) { gatherer.run(first, last); });
}

}  // namespace stridecheck::cpu
