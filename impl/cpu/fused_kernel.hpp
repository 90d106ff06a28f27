// out = outer(out, inner(inputs)) from two kernels, through buffers that stay in L1.
#pragma once

#include "stridecheck/core/call.hpp"
#include "stridecheck/impl/cpu/options.hpp"
#include "stridecheck/impl/cpu/span_kernel.hpp"

namespace stridecheck::cpu {

/// Both kernels work in the call's compute type, so that a half type is rounded only once.
void apply_fused(const Call& call, const SpanKernel& outer, const SpanKernel& inner, const Options& options);

}  // namespace stridecheck::cpu
