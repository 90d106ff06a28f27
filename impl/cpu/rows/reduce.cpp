#include <cmath>

#include "stridecheck/impl/cpu/families.hpp"
#include "stridecheck/impl/cpu/rows/row_engine.hpp"
#include "stridecheck/impl/cpu/rows/row_ops.hpp"

namespace stridecheck::cpu {

void reduce(const Call& call, const Options& options) {
  const plan::RowNest nest = plan::row_nest_of(call);
  const Index terms = plan::volume(nest.terms);
  if (divisor_of(call, terms) <= 0) {
    Call fill(OpId::fill, call.out);
    fill.attributes.value = call.op->id == OpId::sum ? 0.0 : NAN;
    elementwise(fill, options);
    return;
  }

  const plan::RowTiling tiling = plan_rows(
      nest,
      {.fusion = statistic_of(call) == Statistic::moments ? plan::Fusion::along_terms : plan::Fusion::none},
      options);
  const Index size = call.out.element_bytes();
  summarise_rows({tiling, call.dtype(), statistic_of(call), options}, [&](const BlockCursor& lanes,
                                                                          Summaries summaries) {
    const Grid out{tiling.origin[plan::operand::out] + lanes.start(plan::operand::out),
                   {},
                   lanes.offsets(plan::operand::out)};
    auto* results = out.columns.has_step(size) ? out.base : reinterpret_cast<std::byte*>(summaries.second);
    conclude(call, terms, summaries, lanes.size(), results, options);
    if (results != out.base) {
      movers(options.instruction_set).move_now(out, {results, {}, {size}}, {1, lanes.size(), size});
    }
  });
}

}  // namespace stridecheck::cpu
