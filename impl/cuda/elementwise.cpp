#include "stridecheck/impl/cuda/families.hpp"
#include "stridecheck/impl/cuda/kernels/kernels.hpp"
#include "stridecheck/impl/plan/packs.hpp"

namespace stridecheck::cuda {

void copy(plan::LoopNest nest, const Context& context) {
  // With no overlap but an exact one, this is a copy onto itself.
  if (nest.origin[0] == nest.origin[1] || nest.count() == 0) return;
  plan::simplify(nest);
  plan::widen_elements(nest);
  launch_copy(nest, context);
}

void elementwise(const Call& call, const Context& context) {
  const Family family = call.op->family();
  plan::LoopNest nest = plan::nest_of(call);
  if (call.op->flops == 0 && family != Family::fill && call.dtype() == call.out.dtype) {
    copy(nest, context);
    return;
  }
  plan::simplify(nest);
  const Formula formula = formula_of(*call.op, call.attributes);
  if (family == Family::fill) {
    launch_fill(nest, call.dtype(), call.attributes.value, context);
  } else if (family == Family::cast) {
    launch_cast(nest, call.dtype(), call.out.dtype, context);
  } else if (family == Family::gated) {
    launch_gated(nest, call.dtype(), call.attributes.act, context);
  } else if (op_of(formula.inner).family() == Family::unary) {
    launch_unary(nest, call.dtype(), formula, context);
  } else {
    launch_binary(nest, call.dtype(), formula, call.attributes.value, context);
  }
}

}  // namespace stridecheck::cuda
