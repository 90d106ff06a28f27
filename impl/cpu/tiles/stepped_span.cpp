#include "stridecheck/impl/cpu/tiles/stepped_span.hpp"

#include <bit>

#include "stridecheck/impl/cpu/any_span.hpp"

namespace stridecheck::cpu {

void run_stepped_span(const SpanKernel& kernel, const Spans& spans, const plan::PerOperand& element_bytes,
                      const plan::PerOperand& step_bytes, const Movers& movers) {
  const Index piece = std::max(max_granule, 512 / std::ranges::max(element_bytes));
  alignas(cache_line_bytes) std::array<std::array<std::byte, max_granule * sizeof(double)>, 3> buffers;
  const auto is_stepped = [&](int k) { return step_bytes[k] != element_bytes[k]; };
  const auto stepper = [&](int k) -> const Stepper& {
    return movers.steppers[std::countr_zero(static_cast<std::uint64_t>(element_bytes[k]))];
  };
  // After the first piece, each starts a cache line.
  const Index skew =
      spans.stream ? reinterpret_cast<std::intptr_t>(spans.out) % cache_line_bytes / element_bytes[0] : 0;
  for (Index done = 0, end = piece - skew; done < spans.count; done = end, end += piece) {
    const Index count = std::min(end, spans.count) - done;
    const auto contiguous = [&](int k, const std::byte* run) {
      run += done * step_bytes[k];
      if (!is_stepped(k)) return run;
      stepper(k).gather(buffers[k].data(), run, step_bytes[k], count, spans.count - done);
      return static_cast<const std::byte*>(buffers[k].data());
    };
    std::byte* const out = spans.out + done * step_bytes[0];
    if (kernel.reads_out) contiguous(0, spans.out);
    run_any_span(kernel,
                 {is_stepped(0) ? buffers[0].data() : out,
                  {contiguous(1, spans.in[0]), contiguous(2, spans.in[1])},
                  count,
                  spans.stream},
                 element_bytes);
    if (is_stepped(0)) stepper(0).scatter(out, buffers[0].data(), step_bytes[0], count);
  }
}

}  // namespace stridecheck::cpu
