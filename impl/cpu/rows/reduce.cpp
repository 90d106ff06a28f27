#include <cmath>

#include "stridecheck/impl/cpu/any_span.hpp"
#include "stridecheck/impl/cpu/families.hpp"
#include "stridecheck/impl/cpu/rows/row_engine.hpp"

namespace stridecheck::cpu {
namespace {

Statistic statistic_of(const Call& call) {
  if (!is_float(call.dtype())) return Statistic::integer_sum;
  return call.op->has(attribute::correction) ? Statistic::moments : Statistic::sum;
}

/// Leaves the results in summaries.first.
void conclude(OpId op, double divisor, Summaries summaries, Index lanes) {
  if (op == OpId::sum) return;
  const double* totals = op == OpId::mean ? summaries.first : summaries.second;
#pragma omp simd
  for (Index i = 0; i < lanes; ++i) summaries.first[i] = totals[i] / divisor;
  if (op != OpId::std) return;
#pragma omp simd
  for (Index i = 0; i < lanes; ++i) summaries.first[i] = std::sqrt(summaries.first[i]);
}

}  // namespace

void reduce(const Call& call, const Options& options) {
  const plan::RowNest nest = plan::row_nest_of(call);
  const Statistic statistic = statistic_of(call);
  const Index divisor =
      plan::volume(nest.terms) - (statistic == Statistic::moments ? call.attributes.correction : 0);
  if (divisor <= 0) {
    Call fill(OpId::fill, call.out);
    fill.attributes.value = call.op->id == OpId::sum ? 0.0 : NAN;
    elementwise(fill, options);
    return;
  }

  const plan::RowTiling tiling = plan::plan_rows(nest, options.tuning.tiles);
  const DType dtype = call.dtype();
  const Index size = bytes_of(dtype);
  const SpanKernel narrow =
      cast_kernel(options.instruction_set, is_float(dtype) ? DType::f64 : DType::i64, dtype);
  summarise_rows({tiling, dtype, statistic, options}, [&](const BlockCursor& lanes, Summaries summaries) {
    conclude(call.op->id, static_cast<double>(divisor), summaries, lanes.size());
    auto* narrowed = reinterpret_cast<std::byte*>(summaries.second);
    run_any_span(narrow, {narrowed, {reinterpret_cast<std::byte*>(summaries.first)}, lanes.size()},
                 {size, sizeof(double)});
    const Grid out{tiling.origin[plan::operand::out] + lanes.start(plan::operand::out),
                   {},
                   lanes.offsets(plan::operand::out)};
    movers(options.instruction_set).move(out, {narrowed, {}, {size}}, {1, lanes.size(), size});
  });
}

}  // namespace stridecheck::cpu
