// The operands and attributes that the rows of the op table share.
#pragma once

#include "stridecheck/core/shape_rules.hpp"
#include "stridecheck/core/signature.hpp"

namespace stridecheck {

namespace attribute {
inline constexpr AttributeSpec axis{"axis", &Attributes::axis};
inline constexpr AttributeSpec value{"value", &Attributes::value, true};
inline constexpr AttributeSpec outer{"outer", &Attributes::outer, true};
inline constexpr AttributeSpec inner{"inner", &Attributes::inner, true};
inline constexpr AttributeSpec to{"to", &Attributes::to, true};
inline constexpr AttributeSpec order{"order", &Attributes::order, true};
inline constexpr AttributeSpec shape{"shape", &Attributes::shape, true};
inline constexpr AttributeSpec repeats{"repeats", &Attributes::repeats, true};
inline constexpr AttributeSpec axes{"axes", &Attributes::axes};
inline constexpr AttributeSpec correction{"correction", &Attributes::correction};
inline constexpr AttributeSpec groups{"groups", &Attributes::groups, true};
inline constexpr AttributeSpec eps{"eps", &Attributes::eps};
inline constexpr AttributeSpec eps_on{"eps_on", &Attributes::eps_on};
inline constexpr AttributeSpec alpha{"alpha", &Attributes::alpha};
inline constexpr AttributeSpec beta{"beta", &Attributes::beta};
inline constexpr AttributeSpec scale{"scale", &Attributes::scale};
inline constexpr AttributeSpec causal{"causal", &Attributes::causal};
inline constexpr AttributeSpec window_left{"window_left", &Attributes::window_left};
inline constexpr AttributeSpec window_right{"window_right", &Attributes::window_right};
inline constexpr AttributeSpec softcap{"softcap", &Attributes::softcap};
inline constexpr AttributeSpec pairs{"pairs", &Attributes::pairs};
inline constexpr AttributeSpec act{"act", &Attributes::act};
inline constexpr AttributeSpec weight_offset{"weight_offset", &Attributes::weight_offset};
inline constexpr AttributeSpec ignore_index{"ignore_index", &Attributes::ignore_index};
inline constexpr AttributeSpec smoothing{"smoothing", &Attributes::smoothing};
inline constexpr AttributeSpec k{"k", &Attributes::k};
inline constexpr AttributeSpec group{"group", &Attributes::group};
}  // namespace attribute

namespace signature {
inline constexpr OperandSpec a{"a"};
inline constexpr OperandSpec b{"b"};
inline constexpr OperandSpec x{"x"};
inline constexpr OperandSpec xs{"xs", Arity::many};
inline constexpr OperandSpec weight{"weight", Arity::one, Access::in, Role::parameter};
inline constexpr OperandSpec bias{"bias", Arity::optional, Access::in, Role::parameter};
inline constexpr OperandSpec scale{"weight", Arity::optional, Access::in, Role::parameter, TypeOf::second};
inline constexpr OperandSpec shift{"bias", Arity::optional, Access::in, Role::parameter, TypeOf::second};

inline constexpr std::array out{OperandSpec{"out", Arity::one, Access::out}};
inline constexpr std::array over_x{OperandSpec{.name = "out", .access = Access::out, .over = "x"}};
inline constexpr std::array updated{OperandSpec{"out", Arity::one, Access::inout}};
inline constexpr std::array converted{
    OperandSpec{"out", Arity::one, Access::out, Role::data, TypeOf::target}};
inline constexpr std::array total{OperandSpec{"out", Arity::one, Access::out, Role::data, TypeOf::second}};

template <const auto&... Specs>
inline constexpr std::array of{Specs...};

namespace at = attribute;

// clang-format off
inline constexpr Signature binary     {Family::binary,    of<a, b>,            out,       of<at::axis>, shape_rule::binary};
inline constexpr Signature scalar     {Family::scalar,    of<x>,               out,       of<at::value>, shape_rule::same};
inline constexpr Signature fused      {Family::fused,     of<a, b>,            updated,   {}, shape_rule::broadcast, true};
inline constexpr Signature fuse_binary{Family::fused,     of<a, b>,            updated,   of<at::outer, at::inner>, shape_rule::broadcast, true};
inline constexpr Signature fuse_unary {Family::fused,     of<x>,               updated,   of<at::outer, at::inner>, shape_rule::same, true};
inline constexpr Signature unary      {Family::unary,     of<x>,               out,       {}, shape_rule::same};
inline constexpr Signature copy       {Family::copy,      of<x>,               out,       {}, shape_rule::same, true};
inline constexpr Signature cast       {.family = Family::cast, .inputs = of<x>, .outputs = converted, .attributes = of<at::to>,
                                       .output_shape = shape_rule::same, .targets = dtypes::all};
inline constexpr Signature fill       {Family::fill,      {},                  out,       of<at::value>, shape_rule::broadcast, true};
inline constexpr Signature permute    {Family::permute,   of<x>,               out,       of<at::order>, shape_rule::permute};
inline constexpr Signature reshape    {Family::reshape,   of<x>,               out,       of<at::shape>, shape_rule::reshape};
inline constexpr Signature tile       {Family::tile,      of<x>,               out,       of<at::repeats>, shape_rule::tile};
inline constexpr Signature cat        {Family::cat,       of<xs>,              out,       of<at::axis>, shape_rule::cat, false, 0};
inline constexpr Signature reduction  {Family::reduction, of<x>,               total,     of<at::axes>, shape_rule::reduction};
inline constexpr Signature spread     {Family::reduction, of<x>,               out,       of<at::axes, at::correction>, shape_rule::reduction};
inline constexpr Signature softmax    {Family::softmax,   of<x>,               over_x,    of<at::axis>, shape_rule::along_axis};
inline constexpr Signature layer_norm {Family::norm,      of<x, scale, shift>, over_x,    of<at::axis, at::eps, at::eps_on>, shape_rule::along_axis};
inline constexpr Signature rms_norm   {Family::norm,      of<x, scale>,        over_x,    of<at::axis, at::eps>, shape_rule::along_axis};
inline constexpr Signature group_norm {Family::norm,      of<x, scale, shift>, over_x,    of<at::groups, at::eps, at::eps_on>, shape_rule::group_norm};
inline constexpr Signature matmul     {Family::product,   of<a, b>,            total,     of<at::alpha, at::beta>, shape_rule::matmul};
inline constexpr Signature linear     {Family::product,   of<x, weight, bias>, out,       {}, shape_rule::linear};
// clang-format on
}  // namespace signature

}  // namespace stridecheck
