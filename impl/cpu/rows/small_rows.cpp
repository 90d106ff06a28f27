// A small reduction, softmax or norm of a dense tensor is a tile or a few, and needs no plan.
#include "stridecheck/core/row_axes.hpp"
#include "stridecheck/impl/cpu/families.hpp"
#include "stridecheck/impl/cpu/rows/row_kernels.hpp"
#include "stridecheck/impl/cpu/rows/row_ops.hpp"
#include "stridecheck/impl/plan/row_tiling.hpp"

namespace stridecheck::cpu {
namespace {

constexpr Index most_lanes = 128;
constexpr Index most_terms = 1024;

/// Over the leading axes, with vectors along the others.
bool reduce_columns(const Call& call, const RowAxes& row_axes, const Options& options) {
  const View& x = call.inputs.front();
  Index lanes = 1;
  Index terms = 1;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (row_axes.has(axis) && x.shape[axis] > 1 && lanes > 1) return false;
    (row_axes.has(axis) ? terms : lanes) *= x.shape[axis];
  }
  const Index size = x.element_bytes();
  if (call.op->family() != Family::reduction || lanes * size < cache_line_bytes || lanes > 4 * most_lanes ||
      divisor_of(call, terms) <= 0) {
    return false;
  }
  std::array<std::array<double, 4 * most_lanes>, 4> values;
  const Summaries total{values[0].data(), values[1].data()};
  const Summaries latest{values[2].data(), values[3].data()};
  const Statistic statistic = statistic_of(call);
  Prefetcher none;
  for (Index done = 0; done < terms; done += plan::most_terms_across) {
    const Index count = std::min(plan::most_terms_across, terms - done);
    const RowTile tile{
        {x.bytes() + done * lanes * size, {lanes * size}, {size}}, {}, count, lanes, false, none};
    row_kernels(options.instruction_set, x.dtype).summarise(tile, statistic, done == 0 ? total : latest);
    if (done > 0) merge(statistic, total, done, latest, count, lanes);
  }
  conclude(call, terms, total, lanes, call.out.bytes(), options);
  return true;
}

}  // namespace

bool run_small_rows(const Call& call, const Options& options) {
  const View& x = call.inputs.front();
  if (call.op->id == OpId::group_norm) return false;
  const RowAxes row_axes(*call.op, call.attributes, x.rank());
  Index lanes = 1;
  Index terms = 1;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!row_axes.has(axis) && x.shape[axis] > 1 && terms > 1) return reduce_columns(call, row_axes, options);
    (row_axes.has(axis) ? terms : lanes) *= x.shape[axis];
  }
  if (lanes > most_lanes || terms > most_terms || (lanes > 32 && terms < 32)) return false;

  const Index size = x.element_bytes();
  const RowKernels& kernels = row_kernels(options.instruction_set, x.dtype);
  Prefetcher none;
  RowTile tile{{x.bytes(), {terms * size}, {size}},
               {call.out.bytes(), {terms * size}, {size}},
               lanes,
               terms,
               true,
               none};
  if (call.op->id == OpId::softmax) {
    alignas(cache_line_bytes) std::array<std::byte, 2 * most_terms * sizeof(double) + cache_line_bytes>
        powers;
    kernels.softmax(tile, powers.data());
    return true;
  }
  tile.wide_parameters = call.inputs.back().dtype != x.dtype;
  for (std::size_t i = 1; i < call.inputs.size(); ++i) {
    (i == 1 && (call.omitted & 1U) == 0 ? tile.weight : tile.bias) = call.inputs[i].bytes();
  }
  if (call.op->family() == Family::norm && lanes >= least_pipelined_lanes) {
    kernels.normalise(tile, statistic_of(call), {call.attributes.eps, eps_on_of(call)});
    return true;
  }
  const bool reduces = call.op->family() == Family::reduction;
  if (reduces && divisor_of(call, terms) <= 0) return false;
  std::array<std::array<double, most_lanes>, 5> values;
  const Summaries summaries{values[0].data(), values[1].data()};
  kernels.summarise(tile, statistic_of(call), summaries);
  if (reduces) {
    conclude(call, terms, summaries, lanes, call.out.bytes(), options);
    return true;
  }
  const Scales scales{values[2].data(), values[3].data(), values[4].data()};
  derive_scales(call, terms, summaries, scales, lanes);
  kernels.scale(tile, scales);
  return true;
}

}  // namespace stridecheck::cpu
