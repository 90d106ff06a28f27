#pragma once

#include "stridecheck/impl/cpu/scratch.hpp"
#include "stridecheck/impl/cpu/span_kernel.hpp"
#include "stridecheck/impl/plan/loop_nest.hpp"

namespace stridecheck::cpu {

void run_in_parts(const SpanKernel& kernel, const Spans& spans, const plan::PerOperand& element_bytes);

/// Runs a kernel on spans of any length and alignment. Ends that do not fill a granule pass through
/// a buffer, so nothing outside the spans is read or written. `element_bytes` has the
/// output's first, and 0 for an input that is constant or not there.
inline void run_any_span(const SpanKernel& kernel, const Spans& spans,
                         const plan::PerOperand& element_bytes) {
  const bool aligned = !spans.stream || reinterpret_cast<std::intptr_t>(spans.out) % cache_line_bytes == 0;
  if ((aligned && (spans.count & (kernel.granule - 1)) == 0) ||
      (kernel.overlaps_end && !spans.stream && spans.count > kernel.granule)) {
    kernel(spans);
  } else {
    run_in_parts(kernel, spans, element_bytes);
  }
}

}  // namespace stridecheck::cpu
