// The operands and attributes of the ops of a transformer.
#pragma once

#include "stridecheck/core/built_in_signatures.hpp"

namespace stridecheck {

/// As those of shape_rules.hpp. They also refuse attributes that have no meaning.
namespace shape_rule {
Dims attention(const Call& call, std::size_t output);
Dims rope(const Call& call, std::size_t output);
Dims glu(const Call& call, std::size_t output);
Dims add_rms_norm(const Call& call, std::size_t output);
Dims cross_entropy(const Call& call, std::size_t output);
Dims topk(const Call& call, std::size_t output);
Dims gather(const Call& call, std::size_t output);
Dims scatter_add(const Call& call, std::size_t output);
Dims quantize(const Call& call, std::size_t output);
Dims scaled_matmul(const Call& call, std::size_t output);
}  // namespace shape_rule

namespace signature {

constexpr OperandSpec in_f32(std::string_view name, Access access, Arity arity = Arity::one) {
  return {name, arity, access, Role::parameter, TypeOf::fixed, DType::f32};
}

constexpr OperandSpec indices(std::string_view name, Access access = Access::in) {
  return {name,          Arity::one, access,      access == Access::in ? Role::index : Role::data,
          TypeOf::fixed, DType::i64, {DType::i32}};
}

constexpr OperandSpec of_second(std::string_view name, Arity arity = Arity::one) {
  return {name, arity, Access::in, Role::parameter, TypeOf::second};
}

inline constexpr std::array attention_inputs{
    OperandSpec{"q"}, OperandSpec{"k"}, OperandSpec{"v"},
    OperandSpec{
        .name = "mask", .arity = Arity::optional, .role = Role::mask, .other_dtypes = {DType::boolean}}};
inline constexpr std::array attention_outputs{out[0], in_f32("lse", Access::out, Arity::optional)};
inline constexpr Signature attention{
    .family = Family::attention,
    .inputs = attention_inputs,
    .outputs = attention_outputs,
    .attributes = of<at::scale, at::causal, at::window_left, at::window_right, at::softcap>,
    .output_shape = shape_rule::attention,
    .has_fixed_dtype = true};

inline constexpr std::array rope_inputs{x, of_second("cos"), of_second("sin")};
inline constexpr Signature rope{Family::rotation, rope_inputs, over_x, of<at::pairs>, shape_rule::rope};

inline constexpr std::array glu_inputs{OperandSpec{"gate"}, OperandSpec{"up"}};
inline constexpr Signature glu{Family::gated, glu_inputs, out, of<at::act>, shape_rule::glu};

inline constexpr std::array add_rms_norm_inputs{x, OperandSpec{"residual"}, scale};
inline constexpr std::array add_rms_norm_outputs{
    over_x[0], OperandSpec{.name = "total", .access = Access::out, .over = "residual"}};
inline constexpr Signature add_rms_norm{Family::residual_norm, add_rms_norm_inputs, add_rms_norm_outputs,
                                        of<at::eps, at::weight_offset>, shape_rule::add_rms_norm};

inline constexpr std::array cross_entropy_inputs{x, indices("target")};
inline constexpr std::array cross_entropy_outputs{in_f32("out", Access::out)};
inline constexpr Signature cross_entropy{.family = Family::loss,
                                         .inputs = cross_entropy_inputs,
                                         .outputs = cross_entropy_outputs,
                                         .attributes = of<at::ignore_index, at::smoothing>,
                                         .output_shape = shape_rule::cross_entropy,
                                         .has_fixed_dtype = true};

inline constexpr std::array topk_outputs{out[0], indices("index", Access::out)};
inline constexpr Signature topk{.family = Family::selection,
                                .inputs = of<x>,
                                .outputs = topk_outputs,
                                .attributes = of<at::k, at::axis>,
                                .output_shape = shape_rule::topk,
                                .has_fixed_dtype = true};

inline constexpr std::array gather_inputs{x, indices("index")};
inline constexpr Signature gather{.family = Family::gather,
                                  .inputs = gather_inputs,
                                  .outputs = out,
                                  .attributes = of<at::axis>,
                                  .output_shape = shape_rule::gather,
                                  .default_axis = 0,
                                  .has_fixed_dtype = true};

inline constexpr std::array scatter_add_inputs{indices("index"), x};
inline constexpr Signature scatter_add{.family = Family::scatter,
                                       .inputs = scatter_add_inputs,
                                       .outputs = updated,
                                       .attributes = of<at::axis>,
                                       .output_shape = shape_rule::scatter_add,
                                       .default_axis = 0,
                                       .typed_operand = 1,
                                       .has_fixed_dtype = true};

inline constexpr std::array quantize_outputs{converted[0], in_f32("scale", Access::out)};
inline constexpr Signature quantize{.family = Family::quantization,
                                    .inputs = of<x>,
                                    .outputs = quantize_outputs,
                                    .attributes = of<at::to, at::group>,
                                    .output_shape = shape_rule::quantize,
                                    .has_fixed_dtype = true,
                                    .targets = dtypes::quantized};

inline constexpr std::array scaled_matmul_inputs{
    a, b, in_f32("a_scale", Access::in), in_f32("b_scale", Access::in), of_second("bias", Arity::optional)};
inline constexpr Signature scaled_matmul{.family = Family::scaled_product,
                                         .inputs = scaled_matmul_inputs,
                                         .outputs = total,
                                         .attributes = {},
                                         .output_shape = shape_rule::scaled_matmul,
                                         .has_fixed_dtype = true,
                                         .has_plain_typing = false};

}  // namespace signature
}  // namespace stridecheck
