#include "stridecheck/impl/cpu/engine.hpp"
#include "stridecheck/impl/cpu/families.hpp"
#include "stridecheck/impl/cpu/rows/row_engine.hpp"

namespace stridecheck::cpu {

void normalise(const Call& call, const plan::RowNest& nest, const Options& options) {
  const plan::RowTiling tiling = plan::plan_rows(nest, options.tuning.tiles);
  const OpId op = call.op->id;
  const auto terms = static_cast<double>(plan::volume(tiling.terms.axes));
  const EpsOn eps_on = call.op->has(attribute::eps_on) ? call.attributes.eps_on : EpsOn::variance;
  RowJob job{tiling, call.dtype(), Statistic::exponentials, options, streams_result(call, options)};
  if (op != OpId::softmax) job.statistic = op == OpId::rms_norm ? Statistic::squares : Statistic::moments;

  normalise_rows(job, [&](Index lanes, Summaries summaries, Scales scales) {
    for (Index i = 0; i < lanes; ++i) {
      const double second = summaries.second[i];
      scales.centre[i] = op == OpId::rms_norm ? 0 : summaries.first[i];
      scales.factor[i] =
          op == OpId::softmax ? 1 / second : norm_factor(second / terms, call.attributes.eps, eps_on);
      scales.offset[i] = 0;
    }
  });
}

}  // namespace stridecheck::cpu
