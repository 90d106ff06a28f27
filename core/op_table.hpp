// Every built-in op, declared once. Validation, the case line, the generator, the benchmark's counts and
// `stridecheck list` all read this table.
#pragma once

#include <array>

#include "stridecheck/core/op.hpp"
#include "stridecheck/core/transformer_signatures.hpp"

namespace stridecheck {

namespace typings {
inline constexpr std::array half_beside_f32{Typing{DType::f16, DType::f32}, Typing{DType::bf16, DType::f32}};
inline constexpr std::array wide_product{half_beside_f32[0], half_beside_f32[1],
                                         Typing{DType::i8, DType::i32}};
inline constexpr std::array dequantized{
    Typing{DType::i8, DType::f32},   Typing{DType::i8, DType::f16},   Typing{DType::i8, DType::bf16},
    Typing{DType::e4m3, DType::f32}, Typing{DType::e4m3, DType::f16}, Typing{DType::e4m3, DType::bf16},
    Typing{DType::e5m2, DType::f32}, Typing{DType::e5m2, DType::f16}, Typing{DType::e5m2, DType::bf16}};
}  // namespace typings

// clang-format off
inline constexpr std::array op_table{
    Op{OpId::add,         "add",         &signature::binary,      dtypes::numbers, 1},
    Op{OpId::sub,         "sub",         &signature::binary,      dtypes::numbers, 1},
    Op{OpId::mul,         "mul",         &signature::binary,      dtypes::numbers, 1},
    Op{OpId::div,         "div",         &signature::binary,      dtypes::numbers, 1},
    Op{OpId::add_scalar,  "add_scalar",  &signature::scalar,      dtypes::numbers, 1, OpId::add},
    Op{OpId::sub_scalar,  "sub_scalar",  &signature::scalar,      dtypes::numbers, 1, OpId::sub},
    Op{OpId::mul_scalar,  "mul_scalar",  &signature::scalar,      dtypes::numbers, 1, OpId::mul},
    Op{OpId::div_scalar,  "div_scalar",  &signature::scalar,      dtypes::numbers, 1, OpId::div},
    Op{OpId::add_mul,     "add_mul",     &signature::fused,       dtypes::numbers, 2, OpId::mul, OpId::add},
    Op{OpId::add_div,     "add_div",     &signature::fused,       dtypes::numbers, 2, OpId::div, OpId::add},
    Op{OpId::sub_mul,     "sub_mul",     &signature::fused,       dtypes::numbers, 2, OpId::mul, OpId::sub},
    Op{OpId::sub_div,     "sub_div",     &signature::fused,       dtypes::numbers, 2, OpId::div, OpId::sub},
    Op{OpId::fuse_binary, "fuse_binary", &signature::fuse_binary, dtypes::numbers, 2},
    Op{OpId::fuse_unary,  "fuse_unary",  &signature::fuse_unary,  dtypes::numbers, 2},
    Op{OpId::neg,         "neg",         &signature::unary,       dtypes::numbers, 1},
    Op{OpId::square,      "square",      &signature::unary,       dtypes::numbers, 1},
    Op{OpId::relu,        "relu",        &signature::unary,       dtypes::numbers, 1},
    Op{OpId::sqrt,        "sqrt",        &signature::unary,       dtypes::floats,  1},
    Op{OpId::exp,         "exp",         &signature::unary,       dtypes::floats,  1},
    Op{OpId::sigmoid,     "sigmoid",     &signature::unary,       dtypes::floats,  3},
    Op{OpId::silu,        "silu",        &signature::unary,       dtypes::floats,  3},
    Op{OpId::gelu,        "gelu",        &signature::unary,       dtypes::floats,  5},
    Op{OpId::gelu_tanh,   "gelu_tanh",   &signature::unary,       dtypes::floats,  9},
    Op{OpId::copy,        "copy",        &signature::copy,        dtypes::all,     0},
    Op{OpId::cast,        "cast",        &signature::cast,        dtypes::all,     0},
    Op{OpId::fill,        "fill",        &signature::fill,        dtypes::all,     0},
    Op{OpId::permute,     "permute",     &signature::permute,     dtypes::all,     0},
    Op{OpId::reshape,     "reshape",     &signature::reshape,     dtypes::all,     0},
    Op{OpId::tile,        "tile",        &signature::tile,        dtypes::all,     0},
    Op{OpId::cat,         "cat",         &signature::cat,         dtypes::all,     0},
    Op{OpId::sum,         "sum",         &signature::reduction,   dtypes::numbers, 1, {}, {}, typings::half_beside_f32},
    Op{OpId::mean,        "mean",        &signature::reduction,   dtypes::floats,  1},
    Op{OpId::var,         "var",         &signature::spread,      dtypes::floats,  4},
    Op{OpId::std,         "std",         &signature::spread,      dtypes::floats,  4},
    Op{OpId::softmax,     "softmax",     &signature::softmax,     dtypes::floats,  5},
    Op{OpId::layer_norm,  "layer_norm",  &signature::layer_norm,  dtypes::floats,  7, {}, {}, typings::half_beside_f32},
    Op{OpId::rms_norm,    "rms_norm",    &signature::rms_norm,    dtypes::floats,  4, {}, {}, typings::half_beside_f32},
    Op{OpId::group_norm,  "group_norm",  &signature::group_norm,  dtypes::floats,  7, {}, {}, typings::half_beside_f32},
    Op{OpId::matmul,      "matmul",      &signature::matmul,      dtypes::numbers, 2, {}, {}, typings::wide_product},
    Op{OpId::linear,      "linear",      &signature::linear,      dtypes::numbers, 2},
  Op{OpId::attention,     "attention",     &signature::attention,     dtypes::floats,        4},
  Op{OpId::rope,          "rope",          &signature::rope,          dtypes::floats,        3, {}, {}, typings::half_beside_f32},
  Op{OpId::glu,           "glu",           &signature::glu,           dtypes::floats,        5},
  Op{OpId::add_rms_norm,  "add_rms_norm",  &signature::add_rms_norm,  dtypes::floats,        5, {}, {}, typings::half_beside_f32},
  Op{OpId::log_softmax,   "log_softmax",   &signature::softmax,       dtypes::floats,        5},
  Op{OpId::cross_entropy, "cross_entropy", &signature::cross_entropy, dtypes::floats,        4},
  Op{OpId::topk,          "topk",          &signature::topk,          dtypes::floats,        1},
  Op{OpId::gather,        "gather",        &signature::gather,        dtypes::all,           0},
  Op{OpId::scatter_add,   "scatter_add",   &signature::scatter_add,   dtypes::numbers,       1},
  Op{OpId::quantize,      "quantize",      &signature::quantize,      dtypes::narrow_floats, 2},
  Op{OpId::scaled_matmul, "scaled_matmul", &signature::scaled_matmul, dtypes::quantized,     2, {}, {}, typings::dequantized},
};
// clang-format on

constexpr const Op& op_of(OpId id) { return op_table[static_cast<std::size_t>(id)]; }
constexpr std::string_view name_of(OpId id) { return op_of(id).name; }

static_assert(std::ranges::all_of(op_table, [](const Op& op) { return &op_of(op.id) == &op; }),
              "an OpId is the number of its row");

static_assert(std::ranges::all_of(op_table,
                                  [](const Op& op) {
                                    bool is_fixed = false;
                                    for (std::size_t i = 0; i < op.signature->operand_count(); ++i)
                                      is_fixed |= op.signature->operand(i).type == TypeOf::fixed;
                                    return is_fixed == op.signature->has_fixed_dtype;
                                  }),
              "validation relies on has_fixed_dtype");

constexpr const Op* find_op(std::string_view name) {
  for (const Op& op : op_table) {
    if (op.name == name) return &op;
  }
  return nullptr;
}

/// Whether an op came with version 2 of the plugin interface. That is frozen: a plugin's `supports` is asked
/// about no other, and users' own ops may have the name of any other.
constexpr bool is_of_abi_2(const Op& op) { return op.id <= OpId::linear; }

inline constexpr std::array activations{OpId::silu, OpId::gelu, OpId::gelu_tanh, OpId::relu};

/// Ends a switch over some ops, so that a new one is never computed as its neighbour.
[[noreturn, gnu::cold, gnu::noinline]] inline void lacks_case(OpId id) {
  throw std::logic_error(fmt::format("a switch lacks a case for {}", name_of(id)));
}

/// For an attribute that names an op.
inline OpId built_in_op_named(std::string_view name) {
  if (const Op* op = find_op(name)) return op->id;
  refuse("unknown op '{}': it is not a built-in op", name);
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

/// Whether the results depend on what this operand held before the call.
inline bool is_read(const Op& op, const OperandSpec& operand, const Attributes& attributes) {
  return operand.access != Access::out || (op.has(attribute::beta) && attributes.beta.real() != 0);
}

/// Of the first output.
inline bool reads_out(const Op& op, const Attributes& attributes) {
  return is_read(op, op.signature->outputs.front(), attributes);
}

}  // namespace stridecheck
