// Runs a kernel on long runs whose elements are a few apart. They go through buffers in pieces
// so short that the hardware sees one loop over all operands, and keeps prefetching each.
#pragma once

#include "stridecheck/impl/cpu/kernels.hpp"

namespace stridecheck::cpu {

/// As run_any_span, with `step_bytes` from each element of an operand to its next.
void run_stepped_span(const SpanKernel& kernel, const Spans& spans, const plan::PerOperand& element_bytes,
                      const plan::PerOperand& step_bytes, const Movers& movers);

}  // namespace stridecheck::cpu
