#pragma once

#include <cstdint>

namespace stridecheck {

/// A row of op_table.hpp.
// clang-format off
enum class OpId : std::uint8_t {
  add, sub, mul, div,
  add_scalar, sub_scalar, mul_scalar, div_scalar,
  add_mul, add_div, sub_mul, sub_div, fuse_binary, fuse_unary,
  neg, square, relu, sqrt, exp, sigmoid, silu, gelu, gelu_tanh,
  copy, cast, fill, permute, reshape, tile, cat,
  sum, mean, var, std, softmax, layer_norm, rms_norm, group_norm, matmul, linear,
  attention, rope, glu, add_rms_norm, log_softmax, cross_entropy, topk, gather, scatter_add, quantize, scaled_matmul,
};
// clang-format on

}  // namespace stridecheck
