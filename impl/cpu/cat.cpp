#include "stridecheck/impl/cpu/engine.hpp"
#include "stridecheck/impl/cpu/families.hpp"
#include "stridecheck/impl/cpu/parallel.hpp"
#include "stridecheck/impl/cpu/scratch.hpp"

namespace stridecheck::cpu {
namespace {

class Concatenation {
 public:
  Concatenation(const Call& call, const Options& options)
      : out_(call.out),
        inputs_(call.inputs),
        axis_(from_front(call.attributes.axis, call.out.rank())),
        options_(options),
        traffic_(2 * out_.count() * out_.element_bytes()),
        stores_(stores_for(traffic_, options)) {}

  void run() const {
    const Index inputs = std::ssize(inputs_);
    const Index run_bytes = std::abs(out_.strides[axis_]) * out_.shape[axis_] * out_.element_bytes() / inputs;
    const int across = slowest_axis();
    if (across != axis_ && run_bytes < options_.tuning.tiles.long_run_bytes &&
        out_.count() * out_.element_bytes() > block_bytes(across)) {
      in_blocks(across);
    } else if (threads_for(traffic_ / inputs, options_) < threads_for(traffic_, options_)) {
      const Options serial = on_one_thread(options_);
      parallel_for(inputs, traffic_, options_,
                   [&](Index first, Index last) { copy_inputs(first, last, serial); });
    } else {
      copy_inputs(0, inputs, options_);
    }
  }

 private:
  int slowest_axis() const {
    int slowest = axis_;
    for (int axis = 0; axis < out_.rank(); ++axis) {
      if (out_.shape[axis] > 1 && std::abs(out_.strides[axis]) > std::abs(out_.strides[slowest])) {
        slowest = axis;
      }
    }
    return slowest;
  }

  Index step_bytes(int across) const { return out_.count() / out_.shape[across] * out_.element_bytes(); }

  /// Enough of each input to be worth planning for, but no more than stays cached.
  Index block_bytes(int across) const {
    const plan::TileLimits& limits = options_.tuning.tiles;
    const Index wanted = std::min(limits.staging_bytes * std::ssize(inputs_), limits.transposing_bytes);
    return std::max(wanted, step_bytes(across));
  }

  void copy_inputs(Index first, Index last, const Options& options) const {
    Index position = 0;
    for (Index i = 0; i < last; ++i) {
      const View& input = inputs_[i];
      if (i >= first && input.count() > 0) {
        copy(slice(out_, axis_, position, input.shape[axis_]), input, options, stores_);
      }
      position += input.shape[axis_];
    }
  }

  /// Inputs that interleave finely would each make a pass over all of the output's cache lines. So
  /// the output is assembled one block at a time, in scratch if it is then to be streamed.
  void in_blocks(int across) const {
    const Index steps = block_bytes(across) / step_bytes(across);
    const bool buffered =
        stores_ == Stores::streamed && block_bytes(across) <= options_.tuning.tiles.transposing_bytes;
    const Options serial = on_one_thread(options_);
    parallel_for(
        divide_up(out_.shape[across], steps), traffic_, options_, [&](Index first_block, Index last_block) {
          Scratch scratch;
          std::byte* buffer = buffered ? scratch.take(block_bytes(across)) : nullptr;
          for (Index first = first_block * steps; first < last_block * steps; first += steps) {
            const View block = slice(out_, across, first, std::min(steps, out_.shape[across] - first));
            const View target = buffered ? packed_like(block, buffer) : block;
            Index position = 0;
            for (const View& input : inputs_) {
              const Index extent = input.shape[axis_];
              if (extent == 0) continue;
              copy(slice(target, axis_, position, extent), slice(input, across, first, block.shape[across]),
                   serial, Stores::cached);
              position += extent;
            }
            if (buffered) copy(block, target, serial, stores_);
          }
        });
  }

  const View& out_;
  std::span<const View> inputs_;
  int axis_;
  const Options& options_;
  Index traffic_;
  Stores stores_;
};

}  // namespace

void cat(const Call& call, const Options& options) { Concatenation(call, options).run(); }

}  // namespace stridecheck::cpu
