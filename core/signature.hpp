// What ops of one family have in common: operands, attributes and the shape rule.
#pragma once

#include "stridecheck/core/attributes.hpp"
#include "stridecheck/core/shape_rules.hpp"

namespace stridecheck {

enum class Family : std::uint8_t {
  binary,
  scalar,
  fused,
  unary,
  copy,
  cast,
  fill,
  permute,
  reshape,
  tile,
  cat,
  custom,
  reduction,
  softmax,
  norm,
  product,
};

enum class Arity : std::uint8_t { one, optional, many };

struct InputSpec {
  std::string_view name;
  Arity arity = Arity::one;
};

inline constexpr std::size_t most_inputs = 6;

struct Signature {
  Family family;
  InlineVector<InputSpec, most_inputs> inputs;
  InlineVector<AttributeSpec, 3> attributes;
  /// The shape of the result. Refuses operands and attributes that do not fit together.
  Dims (*result_shape)(const Call&);
  /// `out` may be any shape that the inputs broadcast to.
  bool broadcasts_to_out = false;
  Index default_axis = -1;
};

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
}  // namespace attribute

namespace signature {
inline constexpr InputSpec a{"a"};
inline constexpr InputSpec b{"b"};
inline constexpr InputSpec x{"x"};
inline constexpr InputSpec xs{"xs", Arity::many};
inline constexpr InputSpec weight{"weight"};
inline constexpr InputSpec maybe_weight{"weight", Arity::optional};
inline constexpr InputSpec maybe_bias{"bias", Arity::optional};

// clang-format off
inline constexpr Signature binary     {Family::binary,  {a, b}, {attribute::axis}, shape_rule::binary};
inline constexpr Signature scalar     {Family::scalar,  {x},    {attribute::value}, shape_rule::same};
inline constexpr Signature fused      {Family::fused,   {a, b}, {}, shape_rule::broadcast, true};
inline constexpr Signature fuse_binary{Family::fused,   {a, b}, {attribute::outer, attribute::inner}, shape_rule::broadcast, true};
inline constexpr Signature fuse_unary {Family::fused,   {x},    {attribute::outer, attribute::inner}, shape_rule::same, true};
inline constexpr Signature unary      {Family::unary,   {x},    {}, shape_rule::same};
inline constexpr Signature copy       {Family::copy,    {x},    {}, shape_rule::same, true};
inline constexpr Signature cast       {Family::cast,    {x},    {attribute::to}, shape_rule::same};
inline constexpr Signature fill       {Family::fill,    {},     {attribute::value}, shape_rule::broadcast, true};
inline constexpr Signature permute    {Family::permute, {x},    {attribute::order}, shape_rule::permute};
inline constexpr Signature reshape    {Family::reshape, {x},    {attribute::shape}, shape_rule::reshape};
inline constexpr Signature tile       {Family::tile,    {x},    {attribute::repeats}, shape_rule::tile};
inline constexpr Signature cat        {Family::cat,     {xs},   {attribute::axis}, shape_rule::cat, false, 0};
inline constexpr Signature reduction  {Family::reduction, {x},  {attribute::axes}, shape_rule::reduction};
inline constexpr Signature spread     {Family::reduction, {x},  {attribute::axes, attribute::correction}, shape_rule::reduction};
inline constexpr Signature softmax    {Family::softmax, {x},    {attribute::axis}, shape_rule::along_axis};
inline constexpr Signature layer_norm {Family::norm,    {x, maybe_weight, maybe_bias}, {attribute::axis, attribute::eps, attribute::eps_on}, shape_rule::along_axis};
inline constexpr Signature rms_norm   {Family::norm,    {x, maybe_weight},             {attribute::axis, attribute::eps}, shape_rule::along_axis};
inline constexpr Signature group_norm {Family::norm,    {x, maybe_weight, maybe_bias}, {attribute::groups, attribute::eps, attribute::eps_on}, shape_rule::group_norm};
inline constexpr Signature matmul     {Family::product, {a, b}, {attribute::alpha, attribute::beta}, shape_rule::matmul};
inline constexpr Signature linear     {Family::product, {x, weight, maybe_bias}, {}, shape_rule::linear};
// clang-format on
}  // namespace signature

}  // namespace stridecheck
