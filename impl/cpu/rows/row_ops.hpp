// What each reduction, softmax and norm makes of its rows' summaries.
#pragma once

#include <cmath>

#include "stridecheck/core/call.hpp"
#include "stridecheck/impl/cpu/options.hpp"
#include "stridecheck/impl/cpu/rows/summaries.hpp"

namespace stridecheck::cpu {

inline Statistic statistic_of(const Call& call) {
  if (!is_float(call.dtype())) return Statistic::integer_sum;
  switch (call.op->id) {
    case OpId::sum:
    case OpId::mean: return Statistic::sum;
    case OpId::softmax:
    case OpId::log_softmax: return Statistic::exponentials;
    case OpId::rms_norm: return Statistic::squares;
    case OpId::var:
    case OpId::std:
    case OpId::layer_norm:
    case OpId::group_norm: return Statistic::moments;
    default: lacks_case(call.op->id);
  }
}

inline Index divisor_of(const Call& call, Index terms) {
  return terms - (statistic_of(call) == Statistic::moments ? call.attributes.correction : 0);
}

/// With fewer rows, a norm's pipeline would spend its time on filling and draining.
inline constexpr Index least_pipelined_lanes = 4;

inline EpsOn eps_on_of(const Call& call) {
  return call.op->id == OpId::rms_norm ? EpsOn::variance : call.attributes.eps_on;
}

/// log of the sum of exp(x - maximum), from Summaries::second. NaN for a row of minus infinity.
inline double log_of_total(double raised_total) {
  return raised_total == 0 ? NAN : std::log(std::ldexp(raised_total, -raised_exp_bits));
}

/// Writes a reduction's results end to end. They may go over summaries.second.
void conclude(const Call& call, Index terms, Summaries summaries, Index lanes, std::byte* results,
              const Options& options);

void derive_scales(const Call& call, Index terms, Summaries summaries, Scales scales, Index lanes);

}  // namespace stridecheck::cpu
