#include "stridecheck/core/geometry.hpp"
#include "stridecheck/impl/cpu/engine.hpp"
#include "stridecheck/impl/cpu/families.hpp"
#include "stridecheck/impl/cpu/rows/row_engine.hpp"
#include "stridecheck/impl/cpu/rows/row_ops.hpp"

namespace stridecheck::cpu {
namespace {

struct RowSummary {
  double first;
  double second;
};

std::vector<RowSummary> summarise(const View& x, Statistic statistic, const Options& options) {
  std::vector<RowSummary> all(static_cast<std::size_t>(x.shape[0]));
  const plan::RowNest nest{{reinterpret_cast<std::byte*>(all.data()), x.bytes()},
                           x.element_bytes(),
                           {{x.shape[0], {sizeof(RowSummary), plan::stride_bytes(x, 0)}}},
                           {{x.shape[1], {0, plan::stride_bytes(x, 1)}}},
                           plan::operand::x};
  const plan::RowTiling tiling = plan_rows(nest, {}, options);
  summarise_rows({tiling, x.dtype, statistic, options}, [&](const BlockCursor& lanes, Summaries summaries) {
    std::byte* const start = tiling.origin[plan::operand::out] + lanes.start(plan::operand::out);
    for (Index i = 0; i < lanes.size(); ++i) {
      *reinterpret_cast<RowSummary*>(start + lanes.offsets(plan::operand::out)[i]) = {
          summaries.first[i], statistic == Statistic::sum ? 0 : summaries.second[i]};
    }
  });
  return all;
}

std::vector<double> logits_at(const View& x, const std::vector<Index>& targets, Index ignored,
                              const Options& options) {
  const Index size = x.element_bytes();
  const Buffer picked = allocate(x.shape[0] * size);
  for (Index row = 0; row < x.shape[0]; ++row) {
    const Index column = targets[row] == ignored ? 0 : targets[row];
    std::memcpy(&picked[row * size], x.bytes() + (row * x.strides[0] + column * x.strides[1]) * size,
                static_cast<std::size_t>(size));
  }
  std::vector<double> logits(targets.size());
  copy(dense_view(logits.data(), DType::f64, {x.shape[0]}), dense_view(picked.get(), x.dtype, {x.shape[0]}),
       options);
  return logits;
}

}  // namespace

void cross_entropy(const Call& call, const Options& options) {
  const View& x = call.inputs[0];
  const double smoothing = call.attributes.smoothing;
  const std::vector<Index> targets = checked_indices(call);
  const std::vector<RowSummary> powers = summarise(x, Statistic::exponentials, options);
  const std::vector<RowSummary> sums =
      smoothing > 0 ? summarise(x, Statistic::sum, options) : std::vector<RowSummary>{};
  std::vector<double> losses = logits_at(x, targets, call.attributes.ignore_index, options);
  for (std::size_t row = 0; row < losses.size(); ++row) {
    const auto [top, total] = powers[row];
    double loss = log_of_total(total);
    if (smoothing < 1) loss += (1 - smoothing) * (top - losses[row]);
    if (smoothing > 0) loss += smoothing * (top - sums[row].first / static_cast<double>(x.shape[1]));
    losses[row] = targets[row] == call.attributes.ignore_index ? 0 : loss;
  }
  copy(call.out, dense_view(losses.data(), DType::f64, call.out.shape), options);
}

}  // namespace stridecheck::cpu
