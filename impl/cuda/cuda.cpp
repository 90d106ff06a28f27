#include "stridecheck/impl/cuda/cuda.hpp"

#include "stridecheck/core/validate.hpp"
#include "stridecheck/impl/cuda/families.hpp"
#include "stridecheck/impl/plan/aliasing.hpp"
#include "stridecheck/impl/plan/boxes.hpp"
#include "stridecheck/impl/plan/packs.hpp"

namespace stridecheck::cuda {
namespace {

void require_aligned(const Call& call) {
  for (std::size_t i = 0; i < call.operand_count(); ++i) {
    const View& view = call.operand(i);
    if (view.count() == 0 || plan::is_aligned(view.data, view.element_bytes())) continue;
    refuse("{}: {} is at {}, but a GPU needs {} at a multiple of {} bytes", call.op->name,
           call.operand_name(i), view.data, name_of(view.dtype), view.element_bytes());
  }
}

void reshape(const View& out, const View& x, const Context& context) {
  if (const auto alike = plan::with_one_shape(out, x)) {
    copy(alike->first, alike->second, context);
    return;
  }
  const Scratch dense(out.count() * out.element_bytes(), context);
  copy(dense_view(dense.get(), x.dtype, x.shape), x, context);
  copy(out, dense_view(dense.get(), out.dtype, out.shape), context);
}

}  // namespace

void run(const Call& call, const Context& context) {
  validate(call);
  if (call.writes_nothing()) return;
  require_aligned(call);

  std::vector<Scratch> copies;
  std::vector<View> inputs;
  const Call safe = plan::without_overwritten_inputs(call, inputs, [&](const View& stored) {
    const View duplicate =
        packed_like(stored, copies.emplace_back(stored.count() * stored.element_bytes(), context).get());
    copy(duplicate, stored, context);
    return duplicate;
  });
  switch (safe.op->family()) {
    case Family::reshape: reshape(safe.out, safe.inputs.front(), context); break;
    case Family::cat: cat(safe, context); break;
    case Family::reduction:
    case Family::softmax:
    case Family::norm: rows(safe, context); break;
    case Family::product: multiply(safe, context); break;
    case Family::scaled_product: multiply_scaled(safe, context); break;
    case Family::attention: attention(safe, context); break;
    case Family::rotation: rope(safe, context); break;
    case Family::residual_norm: add_rms_norm(safe, context); break;
    case Family::loss: cross_entropy(safe, context); break;
    case Family::selection: topk(safe, context); break;
    case Family::quantization: quantize(safe, context); break;
    case Family::gather: gather(safe, context); break;
    case Family::scatter: scatter_add(safe, context); break;
    case Family::gated:
    case Family::binary:
    case Family::scalar:
    case Family::fused:
    case Family::unary:
    case Family::copy:
    case Family::cast:
    case Family::fill:
    case Family::permute:
    case Family::tile: elementwise(safe, context); break;
    case Family::pattern: refuse("{}: there is no CUDA kernel for it", safe.op->name);
  }
}

}  // namespace stridecheck::cuda
