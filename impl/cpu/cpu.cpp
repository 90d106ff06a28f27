#include "stridecheck/impl/cpu/cpu.hpp"

#include "stridecheck/impl/cpu/checked_call.hpp"
#include "stridecheck/impl/cpu/families.hpp"
#include "stridecheck/impl/cpu/small_call.hpp"

namespace stridecheck::cpu {

void run(const Call& call, const Options& options) {
  check_options(call, options);
  if (run_small(call, options)) return;
  with_checked_call(call, options, [&](const Call& safe) {
    switch (safe.op->family()) {
      case Family::reshape: reshape(safe.out, safe.inputs.front(), options); break;
      case Family::cat: cat(safe, options); break;
      case Family::reduction: reduce(safe, options); break;
      case Family::softmax:
      case Family::norm:
        if (safe.op->id == OpId::group_norm) {
          group_norm(safe, options);
        } else {
          normalise(safe, plan::row_nest_of(safe), options);
        }
        break;
      case Family::product:
      case Family::scaled_product: multiply(safe, options); break;
      case Family::attention: attention(safe, options); break;
      case Family::rotation: rope(safe, options); break;
      case Family::residual_norm: add_rms_norm(safe, options); break;
      case Family::loss: cross_entropy(safe, options); break;
      case Family::selection: topk(safe, options); break;
      case Family::quantization: quantize(safe, options); break;
      case Family::gather: gather(safe, options); break;
      case Family::scatter: scatter_add(safe, options); break;
      case Family::gated:
      case Family::binary:
      case Family::scalar:
      case Family::fused:
      case Family::unary:
      case Family::copy:
      case Family::cast:
      case Family::fill:
      case Family::permute:
      case Family::tile: elementwise(safe, options); break;
      case Family::pattern: refuse("{}: there is no CPU kernel for it", safe.op->name);
    }
  });
}

}  // namespace stridecheck::cpu
