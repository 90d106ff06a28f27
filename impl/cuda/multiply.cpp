#include "stridecheck/impl/cuda/families.hpp"
#include "stridecheck/impl/cuda/kernels/kernels.hpp"

namespace stridecheck::cuda {
namespace {

plan::LoopNest reversed(plan::LoopNest nest) {
  std::swap(nest.origin[0], nest.origin[1]);
  std::swap(nest.element_bytes[0], nest.element_bytes[1]);
  for (plan::Axis& axis : nest.axes) std::swap(axis.stride_bytes[0], axis.stride_bytes[1]);
  return nest;
}

void convert(plan::LoopNest nest, DType from, DType to, const Context& context) {
  if (from == to) {
    copy(nest, context);
    return;
  }
  plan::simplify(nest);
  launch_cast(nest, from, to, context);
}

}  // namespace

void multiply(const Call& call, const Context& context) {
  const plan::Product product = plan::product_of(call);
  std::optional<plan::GemmPlan> gemms = plan::GemmPlan::of(product, plan::Sums::in_blocks);
  if (!gemms || context.gemm == nullptr || !library_takes(product.dtype)) {
    launch_product(product, context);
    return;
  }

  const std::array<Scratch, 3> packed{Scratch(gemms->packed_bytes(0), context),
                                      Scratch(gemms->packed_bytes(1), context),
                                      Scratch(gemms->packed_bytes(2), context)};
  const DType sum_dtype = gemms->c_dtype();
  std::optional<plan::LoopNest> unpacking;
  for (int operand = 0; operand < 3; ++operand) {
    if (packed[operand].get() == nullptr) continue;
    const plan::LoopNest packing = gemms->pack(operand, packed[operand].get());
    if (operand != 0) {
      copy(packing, context);
      continue;
    }
    unpacking = reversed(packing);
    if (reads_out(*call.op, call.attributes)) convert(packing, product.out_dtype, sum_dtype, context);
  }
  if (product.bias.origin != nullptr) convert(gemms->bias_nest(), product.dtype, sum_dtype, context);
  const bool packs = std::ranges::any_of(packed, &Scratch::get);
  const int device = current_device();
  gemms->for_each_call([&](const plan::GemmCall& one) {
    if (context.on_launch) context.on_launch(nullptr, packs ? "cuBLAS on packed operands" : "cuBLAS");
    if (!context.is_rehearsal) context.gemm->run(one, device, context.stream);
  });
  if (unpacking) convert(*unpacking, sum_dtype, product.out_dtype, context);
}

void multiply_scaled(const Call& call, const Context& context) {
  std::vector<Scratch> memory;
  const auto in_f32 = [&](const View& model) {
    View view = packed_like(model, memory.emplace_back(model.count() * bytes_of(DType::f32), context).get());
    view.dtype = DType::f32;
    return view;
  };
  const std::array factors{in_f32(call.inputs[0]), in_f32(call.inputs[1])};
  for (const std::size_t i : {0, 1}) {
    if (factors[i].count() > 0) launch_dequantize(factors[i], call.inputs[i], BlockScales(call, i), context);
  }
  Call product(OpId::matmul, call.out.dtype == DType::f32 ? call.out : in_f32(call.out), factors);
  if (const View* bias = call.find_input("bias")) {
    const View spread{bias->data, bias->dtype, call.out.shape, {0, bias->strides[0]}};
    convert(plan::nest_of(std::array{product.out, spread}), bias->dtype, DType::f32, context);
    product.attributes.beta = 1;
  }
  multiply(product, context);
  convert(plan::nest_of(std::array{call.out, product.out}), DType::f32, call.out.dtype, context);
}

}  // namespace stridecheck::cuda
