#include "stridecheck/impl/cpu/engine.hpp"
#include "stridecheck/impl/cpu/families.hpp"
#include "stridecheck/impl/cpu/rows/row_engine.hpp"
#include "stridecheck/impl/cpu/rows/row_ops.hpp"

namespace stridecheck::cpu {

void normalise(const Call& call, const plan::RowNest& nest, const Options& options) {
  const Statistic statistic = statistic_of(call);
  const bool exponentiates = call.op->id == OpId::softmax;
  const plan::RowTiling tiling = plan::plan_rows(nest, options.tuning.tiles, exponentiates);
  const Index terms = plan::volume(tiling.terms.axes);
  normalise_rows({tiling, call.dtype(), statistic, options, streams_result(call, options), 0,
                  has_wide_parameters(call), exponentiates},
                 {call.attributes.eps, eps_on_of(call)},
                 [&](Index lanes, Summaries summaries, Scales scales) {
                   derive_scales(call, terms, summaries, scales, lanes);
                 });
}

}  // namespace stridecheck::cpu
