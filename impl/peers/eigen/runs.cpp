#include "stridecheck/impl/peers/eigen/peer.hpp"

namespace stridecheck::eigen {
namespace {

/// Below this, Core on one thread is faster than on several.
constexpr Index threaded_elements = 1 << 15;

/// Core's plain strided loop wins while it finds its cache lines again: on small operands, at short
/// strides, and across a short side of a matrix.
bool tiles_pay(const plan::LoopNest& nest) {
  const plan::Axis& inner = nest.axes[0];
  return nest.count() * nest.element_bytes[0] > Index{2} << 20 &&
         std::ranges::max(inner.stride_bytes) > 256 && (inner.extent > 64 || nest.axes.size() > 3);
}

std::optional<Shuffled> as_shuffle(const plan::LoopNest& nest, int k) {
  Dims by_stride;
  for (int axis = 0; axis < nest.axes.size(); ++axis) by_stride.push_back(axis);
  const auto axis_at = [&](Index axis) -> const plan::Axis& { return nest.axes[static_cast<int>(axis)]; };
  by_stride.sort([&](Index a, Index b) { return axis_at(a).stride_bytes[k] < axis_at(b).stride_bytes[k]; });
  Shuffled shuffled{{}, by_stride};
  for (int i = 0; i < by_stride.size(); ++i) {
    if (axis_at(by_stride[i]).stride_bytes[k] != volume(shuffled.dimensions) * nest.element_bytes[k]) {
      return std::nullopt;
    }
    shuffled.dimensions.push_back(axis_at(by_stride[i]).extent);
    shuffled.order[static_cast<int>(by_stride[i])] = i;
  }
  return shuffled;
}

}  // namespace

void in_shares(Index count, Index unit, Index elements, const Context& context,
               FunctionRef<void(Index, Index)> work) {
  if (elements < threaded_elements || context.threads == 1) {
    work(0, count);
    return;
  }
  const Index share = round_up(divide_up(count, context.threads), unit);
#pragma omp parallel for num_threads(context.threads)
  for (Index first = 0; first < count; first += share) work(first, std::min(first + share, count));
}

void for_each_run(const plan::LoopNest& nest, const Context& context, FunctionRef<void(const Run&)> visit) {
  const plan::Axis& inner = nest.axes[0];
  const Index total = nest.count();
  const auto visit_range = [&](Index first, Index last) {
    Run run{};
    for (int k = 0; k < nest.operands; ++k) run.stride[k] = inner.stride_bytes[k] / nest.element_bytes[k];
    plan::Odometer outer(std::span(nest.axes).subspan(1), first / inner.extent);
    for (Index skipped = first % inner.extent; first < last;
         first += run.count, skipped = 0, outer.advance()) {
      for (int k = 0; k < nest.operands; ++k) {
        run.start[k] = nest.origin[k] + outer.offsets()[k] + skipped * inner.stride_bytes[k];
      }
      run.count = std::min(inner.extent - skipped, last - first);
      visit(run);
    }
  };
  in_shares(total, 64, total, context, visit_range);
}

std::optional<InlineVector<Shuffled, plan::max_operands>> as_shuffles(const plan::LoopNest& nest, int rank,
                                                                      const Context& context) {
  const bool wanted = context.module == Module::faster ? tiles_pay(nest) : context.module == Module::tensor;
  if (!wanted || nest.axes.size() != rank || rank > most_shuffled_axes) return std::nullopt;
  InlineVector<Shuffled, plan::max_operands> shuffles;
  for (int k = 0; k < nest.operands; ++k) {
    const std::optional<Shuffled> shuffled = as_shuffle(nest, k);
    if (!shuffled) return std::nullopt;
    shuffles.push_back(*shuffled);
  }
  // Where all share the fastest axis, Core's contiguous runs are as good as any tile.
  if (std::ranges::all_of(shuffles, [](const Shuffled& operand) { return operand.order[0] == 0; })) {
    return std::nullopt;
  }
  return shuffles;
}

}  // namespace stridecheck::eigen
