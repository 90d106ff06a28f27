#include "stridecheck/impl/cuda/families.hpp"
#include "stridecheck/impl/cuda/kernels/kernels.hpp"

namespace stridecheck::cuda {
namespace {

plan::LoopNest reversed(plan::LoopNest nest) {
  std::swap(nest.origin[0], nest.origin[1]);
  for (plan::Axis& axis : nest.axes) std::swap(axis.stride_bytes[0], axis.stride_bytes[1]);
  return nest;
}

}  // namespace

void multiply(const Call& call, const Context& context) {
  const plan::Product product = plan::product_of(call);
  std::optional<plan::GemmPlan> gemms = plan::GemmPlan::of(product);
  const Gemm gemm = gemms && context.find_gemm != nullptr ? context.find_gemm() : nullptr;
  if (!gemms || gemm == nullptr) {
    launch_product(product, context);
    return;
  }

  const std::array<Scratch, 3> packed{Scratch(gemms->packed_bytes(0), context),
                                      Scratch(gemms->packed_bytes(1), context),
                                      Scratch(gemms->packed_bytes(2), context)};
  std::optional<plan::LoopNest> unpacking;
  for (int operand = 0; operand < 3; ++operand) {
    if (packed[operand].get() == nullptr) continue;
    const plan::LoopNest packing = gemms->pack(operand, packed[operand].get());
    if (operand == 0) unpacking = reversed(packing);
    if (operand != 0 || reads_out(*call.op, call.attributes)) copy(packing, context);
  }
  if (product.bias.origin != nullptr) copy(gemms->bias_nest(), context);
  const bool packs = std::ranges::any_of(packed, &Scratch::get);
  gemms->for_each_call([&](const plan::GemmCall& one) {
    if (context.on_launch) context.on_launch(nullptr, packs ? "cuBLAS on packed operands" : "cuBLAS");
    gemm(one, context.stream);
  });
  if (unpacking) copy(*unpacking, context);
}

}  // namespace stridecheck::cuda
