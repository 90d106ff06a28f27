#include "stridecheck/impl/cpu/rows/row_ops.hpp"

#include <cmath>

#include "stridecheck/impl/cpu/any_span.hpp"
#include "stridecheck/impl/cpu/kernels.hpp"

namespace stridecheck::cpu {

void conclude(const Call& call, Index terms, Summaries summaries, Index lanes, std::byte* results,
              const Options& options) {
  const OpId op = call.op->id;
  if (op != OpId::sum) {
    const auto divisor = static_cast<double>(divisor_of(call, terms));
    const double* totals = op == OpId::mean ? summaries.first : summaries.second;
    if (call.dtype() == DType::f64) {
#pragma omp simd
      for (Index i = 0; i < lanes; ++i) summaries.first[i] = totals[i] / divisor;
    } else {
      // The reciprocal's rounding is lost in a narrower result.
      const double share = 1 / divisor;
#pragma omp simd
      for (Index i = 0; i < lanes; ++i) summaries.first[i] = totals[i] * share;
    }
  }
  if (op == OpId::std) {
#pragma omp simd
    for (Index i = 0; i < lanes; ++i) summaries.first[i] = std::sqrt(summaries.first[i]);
  }
  const DType dtype = call.out.dtype;
  run_any_span(cast_kernel(options.instruction_set, is_float(dtype) ? DType::f64 : DType::i64, dtype),
               {results, {reinterpret_cast<std::byte*>(summaries.first)}, lanes},
               {bytes_of(dtype), sizeof(double)});
}

void derive_scales(const Call& call, Index terms, Summaries summaries, Scales scales, Index lanes) {
  std::copy_n(summaries.first, lanes, scales.centre);
  std::fill_n(scales.offset, lanes, 0);
  if (call.op->id == OpId::softmax) {
#pragma omp simd
    for (Index i = 0; i < lanes; ++i) scales.factor[i] = 1 / summaries.second[i];
    return;
  }
  if (call.op->id == OpId::log_softmax) {
    std::fill_n(scales.factor, lanes, 1);
    for (Index i = 0; i < lanes; ++i) scales.offset[i] = -log_of_total(summaries.second[i]);
    return;
  }
  const double share = 1 / static_cast<double>(terms);
  const Epsilon eps(call.attributes.eps, eps_on_of(call));
#pragma omp simd
  for (Index i = 0; i < lanes; ++i) scales.factor[i] = eps.factor(summaries.second[i] * share);
}

}  // namespace stridecheck::cpu
