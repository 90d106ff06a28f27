// Nests of one or two axes that need no streaming or prefetching, and so gain nothing from a plan.
#pragma once

#include "stridecheck/impl/cpu/options.hpp"
#include "stridecheck/impl/cpu/span_kernel.hpp"

namespace stridecheck::cpu {

/// For a simplified nest. False, with nothing done, unless the operands lie in long rows, or the nest is a
/// plain transpose or a small matrix.
bool run_unplanned(const plan::LoopNest& nest, const SpanKernel& kernel, Index cost_bytes,
                   const Options& options);

}  // namespace stridecheck::cpu
