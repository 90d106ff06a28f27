// Every op, declared once. Validation, the case line, the generator, the benchmark's counts and
// `stridecheck list` all read this table.
#pragma once

#include <array>

#include "stridecheck/core/signature.hpp"

namespace stridecheck {

// clang-format off
enum class OpId : std::uint8_t {
  add, sub, mul, div,
  add_scalar, sub_scalar, mul_scalar, div_scalar,
  add_mul, add_div, sub_mul, sub_div, fuse_binary, fuse_unary,
  neg, square, relu, sqrt, exp, sigmoid, silu, gelu, gelu_tanh,
  copy, cast, fill, permute, reshape, tile, cat,
  sum, mean, var, std, softmax, layer_norm, rms_norm, group_norm, matmul, linear,
};
// clang-format on

enum class Takes : std::uint8_t { any_dtype, floats };

struct CustomOp;

struct Op {
  OpId id;
  std::string_view name;
  const Signature* signature;
  Takes dtypes;
  int flops;  ///< For each element, or each term of a product. A function such as exp counts as one.
  /// Set where this op is a fixed instance of others: out = outer(out, inner(inputs)).
  std::optional<OpId> inner = std::nullopt;
  std::optional<OpId> outer = std::nullopt;
  /// Set for an op that a user defined. Its id is past the table's.
  const CustomOp* custom = nullptr;
  std::size_t typed_operand = 0;  ///< The one whose dtype is the call's. Inputs come first.

  constexpr Family family() const { return signature->family; }
  constexpr bool takes(DType dtype) const { return dtypes == Takes::any_dtype || is_float(dtype); }
  constexpr bool has(const AttributeSpec& attribute) const {
    return std::any_of(signature->attributes.begin(), signature->attributes.end(),
                       [&](const auto& own) { return own.name == attribute.name; });
  }
};

// clang-format off
inline constexpr std::array op_table{
    Op{OpId::add,         "add",         &signature::binary,      Takes::any_dtype, 1},
    Op{OpId::sub,         "sub",         &signature::binary,      Takes::any_dtype, 1},
    Op{OpId::mul,         "mul",         &signature::binary,      Takes::any_dtype, 1},
    Op{OpId::div,         "div",         &signature::binary,      Takes::any_dtype, 1},
    Op{OpId::add_scalar,  "add_scalar",  &signature::scalar,      Takes::any_dtype, 1, OpId::add},
    Op{OpId::sub_scalar,  "sub_scalar",  &signature::scalar,      Takes::any_dtype, 1, OpId::sub},
    Op{OpId::mul_scalar,  "mul_scalar",  &signature::scalar,      Takes::any_dtype, 1, OpId::mul},
    Op{OpId::div_scalar,  "div_scalar",  &signature::scalar,      Takes::any_dtype, 1, OpId::div},
    Op{OpId::add_mul,     "add_mul",     &signature::fused,       Takes::any_dtype, 2, OpId::mul, OpId::add},
    Op{OpId::add_div,     "add_div",     &signature::fused,       Takes::any_dtype, 2, OpId::div, OpId::add},
    Op{OpId::sub_mul,     "sub_mul",     &signature::fused,       Takes::any_dtype, 2, OpId::mul, OpId::sub},
    Op{OpId::sub_div,     "sub_div",     &signature::fused,       Takes::any_dtype, 2, OpId::div, OpId::sub},
    Op{OpId::fuse_binary, "fuse_binary", &signature::fuse_binary, Takes::any_dtype, 2},
    Op{OpId::fuse_unary,  "fuse_unary",  &signature::fuse_unary,  Takes::any_dtype, 2},
    Op{OpId::neg,         "neg",         &signature::unary,       Takes::any_dtype, 1},
    Op{OpId::square,      "square",      &signature::unary,       Takes::any_dtype, 1},
    Op{OpId::relu,        "relu",        &signature::unary,       Takes::any_dtype, 1},
    Op{OpId::sqrt,        "sqrt",        &signature::unary,       Takes::floats,    1},
    Op{OpId::exp,         "exp",         &signature::unary,       Takes::floats,    1},
    Op{OpId::sigmoid,     "sigmoid",     &signature::unary,       Takes::floats,    3},
    Op{OpId::silu,        "silu",        &signature::unary,       Takes::floats,    3},
    Op{OpId::gelu,        "gelu",        &signature::unary,       Takes::floats,    5},
    Op{OpId::gelu_tanh,   "gelu_tanh",   &signature::unary,       Takes::floats,    9},
    Op{OpId::copy,        "copy",        &signature::copy,        Takes::any_dtype, 0},
    Op{OpId::cast,        "cast",        &signature::cast,        Takes::any_dtype, 0},
    Op{OpId::fill,        "fill",        &signature::fill,        Takes::any_dtype, 0},
    Op{OpId::permute,     "permute",     &signature::permute,     Takes::any_dtype, 0},
    Op{OpId::reshape,     "reshape",     &signature::reshape,     Takes::any_dtype, 0},
    Op{OpId::tile,        "tile",        &signature::tile,        Takes::any_dtype, 0},
    Op{OpId::cat,         "cat",         &signature::cat,         Takes::any_dtype, 0},
    Op{OpId::sum,         "sum",         &signature::reduction,   Takes::any_dtype, 1},
    Op{OpId::mean,        "mean",        &signature::reduction,   Takes::floats,    1},
    Op{OpId::var,         "var",         &signature::spread,      Takes::floats,    4},
    Op{OpId::std,         "std",         &signature::spread,      Takes::floats,    4},
    Op{OpId::softmax,     "softmax",     &signature::softmax,     Takes::floats,    5},
    Op{OpId::layer_norm,  "layer_norm",  &signature::layer_norm,  Takes::floats,    7},
    Op{OpId::rms_norm,    "rms_norm",    &signature::rms_norm,    Takes::floats,    4},
    Op{OpId::group_norm,  "group_norm",  &signature::group_norm,  Takes::floats,    7},
    Op{OpId::matmul,      "matmul",      &signature::matmul,      Takes::any_dtype, 2},
    Op{OpId::linear,      "linear",      &signature::linear,      Takes::any_dtype, 2},
};
// clang-format on

constexpr const Op& op_of(OpId id) { return op_table[static_cast<std::size_t>(id)]; }
constexpr std::string_view name_of(OpId id) { return op_of(id).name; }

static_assert(std::ranges::all_of(op_table, [](const Op& op) { return &op_of(op.id) == &op; }),
              "the rows must be in the order of OpId");

constexpr const Op* find_op(std::string_view name) {
  for (const Op& op : op_table) {
    if (op.name == name) return &op;
  }
  return nullptr;
}

const Op* find_custom_op(std::string_view name);

inline const Op& op_named(std::string_view name) {
  if (const Op* op = find_op(name)) return *op;
  if (const Op* op = find_custom_op(name)) return *op;
  refuse("unknown op '{}'; `stridecheck list` shows the ops", name);
}

/// For an attribute that names an op.
inline OpId built_in_op_named(std::string_view name) {
  const Op& op = op_named(name);
  if (op.custom != nullptr) refuse("{} is not a built-in op", name);
  return op.id;
}

constexpr Attributes default_attributes(const Op& op) {
  Attributes attributes;
  attributes.axis = op.signature->default_axis;
  return attributes;
}

/// An elementwise op taken apart: out = inner(inputs), or outer(out, inner(inputs)).
struct Formula {
  OpId inner;
  std::optional<OpId> outer;
};

constexpr Formula formula_of(const Op& op, const Attributes& attributes) {
  if (op.family() == Family::fused && !op.outer) return {attributes.inner, attributes.outer};
  return {op.inner.value_or(op.id), op.outer};
}

/// Whether the result depends on what `out` held before.
constexpr bool reads_out(const Op& op, const Attributes& attributes) {
  return op.family() == Family::fused || (op.has(attribute::beta) && attributes.beta.real() != 0);
}

/// Whether each output element depends only on the input elements at its own position.
constexpr bool is_elementwise(const Op& op) { return op.family() <= Family::fill; }

/// Whether it combines many elements into each result.
constexpr bool accumulates(const Op& op) { return op.family() >= Family::reduction; }

constexpr DType result_dtype(const Op& op, DType dtype, const Attributes& attributes) {
  return op.family() == Family::cast ? attributes.to : dtype;
}

}  // namespace stridecheck
