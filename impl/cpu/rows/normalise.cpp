#include "stridecheck/impl/cpu/engine.hpp"
#include "stridecheck/impl/cpu/families.hpp"
#include "stridecheck/impl/cpu/parallel.hpp"
#include "stridecheck/impl/cpu/rows/row_engine.hpp"
#include "stridecheck/impl/cpu/rows/row_ops.hpp"

namespace stridecheck::cpu {
namespace {

/// A row takes as long as this much traffic, apart from its elements.
constexpr Index row_cost_bytes = 2048;

plan::Fusion fusion_for(const Call& call, const plan::RowNest& nest, const Options& options) {
  using enum plan::Fusion;
  if (call.op->family() == Family::softmax) return call.op->id == OpId::softmax ? either_way : none;
  // For short rows, a norm's factor is found in the compute type.
  const bool holds_eps = Epsilon(call.attributes.eps, eps_on_of(call)).suits_f32();
  // Along terms, a few rows are worked on at once, and must stay cached.
  if (plan::volume(nest.lanes) >= least_pipelined_lanes &&
      plan::volume(nest.terms) * nest.element_bytes <= options.tuning.tiles.cached_bytes / 4) {
    return holds_eps ? either_way : along_terms;
  }
  return holds_eps ? across_lanes : none;
}

/// Cached rows that are contiguous need no tiles, nor a plan. Each row's result is the same in any share.
bool run_as_whole_rows(const Call& call, const plan::RowNest& nest, const Options& options) {
  namespace operand = plan::operand;
  plan::Axes lanes = nest.lanes;
  plan::Axes terms = nest.terms;
  merge_neighbours(lanes);
  merge_neighbours(terms);
  if (lanes.size() != 1 || terms.size() != 1 || call.op->id == OpId::log_softmax) return false;
  const plan::Axis down = lanes[0];
  const Index length = terms[0].extent;
  const Index size = nest.element_bytes;
  const Index bytes = down.extent * length * size;
  if (down.extent < 8 * least_pipelined_lanes || length < 32 ||
      length * size > options.tuning.tiles.cached_bytes / 4 ||
      residence_for(2 * bytes, options) != plan::Residence::cache) {
    return false;
  }
  const Index parameter_size = call.inputs.back().element_bytes();
  for (int k = 0; k < plan::max_operands; ++k) {
    if (nest.origin[k] != nullptr &&
        terms[0].stride_bytes[k] != (k < operand::weight ? size : parameter_size))
      return false;
  }
  const bool is_softmax = call.op->id == OpId::softmax;
  const RowKernels& kernels = row_kernels(options.instruction_set, call.dtype());
  parallel_for(down.extent, (is_softmax ? 12 : 3) * bytes + down.extent * row_cost_bytes, options,
               [&](Index first, Index last) {
                 const auto rows_of = [&](int k) {
                   return Grid{nest.origin[k] + first * down.stride_bytes[k], {down.stride_bytes[k]}, {size}};
                 };
                 Prefetcher none;
                 const RowTile tile{.x = rows_of(operand::x),
                                    .out = rows_of(operand::out),
                                    .rows = last - first,
                                    .columns = length,
                                    .ahead = none,
                                    .weight = rows_of(operand::weight).base,
                                    .bias = rows_of(operand::bias).base,
                                    .weight_rows = rows_of(operand::weight).rows,
                                    .bias_rows = rows_of(operand::bias).rows,
                                    .ahead_bytes = down.stride_bytes[operand::x],
                                    .wide_parameters = parameter_size != size};
                 Scratch scratch;
                 if (is_softmax) {
                   kernels.softmax(
                       tile, scratch.take(2 * padded_pitch(length * bytes_of(compute_type(call.dtype())))));
                 } else {
                   kernels.normalise(tile, statistic_of(call), {call.attributes.eps, eps_on_of(call)});
                 }
               });
  return true;
}

}  // namespace

void normalise(const Call& call, const plan::RowNest& nest, const Options& options) {
  if (run_as_whole_rows(call, nest, options)) return;
  const DType parameters = call.inputs.back().dtype;
  const plan::RowTiling tiling = plan_rows(nest,
                                           {.output = output_of(call, options),
                                            .fusion = fusion_for(call, nest, options),
                                            .parameter_bytes = bytes_of(parameters)},
                                           options);
  const Index terms = plan::volume(tiling.terms.axes);
  normalise_rows(
      {tiling, call.dtype(), statistic_of(call), options, parameters,
       call.op->id == OpId::softmax ? RowJob::Results::powers : RowJob::Results::scaled_and_shifted},
      {call.attributes.eps, eps_on_of(call)}, [&](Index lanes, Summaries summaries, Scales scales) {
        derive_scales(call, terms, summaries, scales, lanes);
      });
}

}  // namespace stridecheck::cpu
