// Cached nests of one or two axes, for which planning would take about as long as the work.
#pragma once

#include "stridecheck/impl/cpu/options.hpp"
#include "stridecheck/impl/cpu/span_kernel.hpp"

namespace stridecheck::cpu {

/// For a simplified nest. False, with nothing done, unless each operand is one run or the nest is a small
/// matrix.
bool run_unplanned(const plan::LoopNest& nest, const SpanKernel& kernel, Index cost_bytes,
                   const Options& options);

}  // namespace stridecheck::cpu
