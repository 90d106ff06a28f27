#include "stridecheck/impl/cpu/engine.hpp"
#include "stridecheck/impl/cpu/families.hpp"
#include "stridecheck/impl/cpu/rows/row_engine.hpp"
#include "stridecheck/impl/cpu/rows/row_ops.hpp"

namespace stridecheck::cpu {
namespace {

plan::Fusion fusion_for(const Call& call, const plan::RowNest& nest, const Options& options) {
  using enum plan::Fusion;
  if (call.op->family() == Family::softmax) return call.op->id == OpId::softmax ? either_way : none;
  // Across lanes, a norm's factor is found in the compute type, which has to hold eps.
  const double eps = call.attributes.eps;
  const bool holds_eps = eps == 0 || (eps > 1e-30 && eps < 1e30);
  // Along terms, a row must repay a step of the pipeline, and three must stay cached.
  const plan::TileLimits& limits = options.tuning.tiles;
  const Index terms = plan::volume(nest.terms);
  if (plan::volume(nest.lanes) >= least_pipelined_lanes && terms >= limits.long_run_bytes / 4 &&
      terms * nest.element_bytes <= limits.cached_bytes / 4) {
    return holds_eps ? either_way : along_terms;
  }
  return holds_eps ? across_lanes : none;
}

}  // namespace

void normalise(const Call& call, const plan::RowNest& nest, const Options& options) {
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
