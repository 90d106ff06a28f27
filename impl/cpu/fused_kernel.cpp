#include "stridecheck/impl/cpu/fused_kernel.hpp"

#include "stridecheck/impl/cpu/any_span.hpp"
#include "stridecheck/impl/cpu/engine.hpp"
#include "stridecheck/impl/cpu/kernels.hpp"
#include "stridecheck/impl/cpu/scratch.hpp"

namespace stridecheck::cpu {
namespace {

constexpr Index piece_elements = 256;
static_assert(piece_elements % max_granule == 0);

struct Parts {
  SpanKernel outer;
  SpanKernel inner;
  SpanKernel widen;  ///< Set for half types only, as is `narrow`.
  SpanKernel narrow;
  std::size_t inputs;
  Index element_bytes;
};

void run_fused(const Spans& spans, const void* context) {
  const Parts& parts = *static_cast<const Parts*>(context);
  alignas(cache_line_bytes) std::array<std::array<std::byte, piece_elements * sizeof(double)>, 2> buffers;
  std::byte* const first = buffers[0].data();
  std::byte* const second = buffers[1].data();
  for (Index done = 0; done < spans.count; done += piece_elements) {
    const Index count = std::min(piece_elements, spans.count - done);
    const Index offset = done * parts.element_bytes;
    std::byte* out = spans.out + offset;
    std::array<const std::byte*, 2> in{};
    for (std::size_t k = 0; k < parts.inputs; ++k) in[k] = spans.in[k] + offset;
    if (parts.widen.run == nullptr) {
      parts.inner({first, in, count});
      parts.outer({out, {out, first}, count});
    } else {
      const auto widen = [&](std::byte* to, const std::byte* from) {
        run_any_span(parts.widen, {to, {from}, count}, {4, 2});
      };
      for (std::size_t k = 0; k < parts.inputs; ++k) widen(buffers[k].data(), in[k]);
      parts.inner({first, {first, second}, count});
      widen(second, out);
      parts.outer({second, {second, first}, count});
      run_any_span(parts.narrow, {out, {second}, count}, {2, 4});
    }
  }
}

}  // namespace

void apply_fused(const Call& call, const SpanKernel& outer, const SpanKernel& inner, const Options& options) {
  const DType dtype = call.dtype();
  Parts parts{outer, inner, {}, {}, call.inputs.size(), bytes_of(dtype)};
  if (is_half(dtype)) {
    parts.widen = cast_kernel(options.instruction_set, dtype, DType::f32);
    parts.narrow = cast_kernel(options.instruction_set, DType::f32, dtype);
  }
  // The casts' granules are left out, so that a caller's own functions are never given padding.
  const SpanKernel kernel{.run = run_fused,
                          .granule = std::max(outer.granule, inner.granule),
                          .context = &parts,
                          .reads_out = true,
                          .cost = outer.cost + inner.cost};
  apply(plan::nest_of(call), kernel, options);
}

}  // namespace stridecheck::cpu
