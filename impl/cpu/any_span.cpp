#include "stridecheck/impl/cpu/any_span.hpp"

#include <cstring>

namespace stridecheck::cpu {
namespace {

void run_padded(const SpanKernel& kernel, const Spans& spans, const plan::PerOperand& element_bytes) {
  using Buffer = std::array<std::byte, max_granule * sizeof(double)>;
  alignas(cache_line_bytes) std::array<Buffer, 3> buffers;
  const auto pad = [&](std::size_t k, const std::byte* from) {
    std::memset(buffers[k].data(), 0, static_cast<std::size_t>(kernel.granule * element_bytes[k]));
    std::memcpy(buffers[k].data(), from, static_cast<std::size_t>(spans.count * element_bytes[k]));
  };
  if (kernel.reads_out) pad(0, spans.out);
  for (std::size_t k = 1; k < buffers.size() && element_bytes[k] != 0; ++k) pad(k, spans.in[k - 1]);
  kernel({buffers[0].data(), {buffers[1].data(), buffers[2].data()}, kernel.granule});
  std::memcpy(spans.out, buffers[0].data(), static_cast<std::size_t>(spans.count * element_bytes[0]));
}

}  // namespace

void run_in_parts(const SpanKernel& kernel, const Spans& spans, const plan::PerOperand& element_bytes) {
  const auto run_part = [&](Index first, Index last, bool stream) {
    const auto part = [&](Index from, Index count) {
      return Spans{spans.out + from * element_bytes[0],
                   {spans.in[0] + from * element_bytes[1], spans.in[1] + from * element_bytes[2]},
                   count,
                   stream,
                   spans.coming};
    };
    const Index whole = (last - first) & -kernel.granule;
    if (whole > 0) kernel(part(first, whole));
    if (first + whole < last) run_padded(kernel, part(first + whole, last - first - whole), element_bytes);
  };
  const Index head_bytes =
      spans.stream ? -reinterpret_cast<std::intptr_t>(spans.out) & (cache_line_bytes - 1) : 0;
  const Index head = head_bytes == 0 ? 0 : std::min(head_bytes / element_bytes[0], spans.count);
  run_part(0, head, false);
  run_part(head, spans.count, spans.stream);
}

}  // namespace stridecheck::cpu
