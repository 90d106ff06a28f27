// Each takes a valid call with an output that is not empty and that overwrites no input early.
#pragma once

#include "stridecheck/impl/cuda/context.hpp"

namespace stridecheck::cuda {

/// Also permute and tile, which are copies with other strides.
void elementwise(const Call& call, const Context& context);
void copy(plan::LoopNest nest, const Context& context);
inline void copy(const View& to, const View& from, const Context& context) {
  copy(plan::nest_of(std::array{to, from}), context);
}

void cat(const Call& call, const Context& context);
/// Reductions, softmax and the norms.
void rows(const Call& call, const Context& context);
/// matmul and linear.
void multiply(const Call& call, const Context& context);

/// The factors are dequantized into scratch, and multiplied in f32.
void multiply_scaled(const Call& call, const Context& context);

void attention(const Call& call, const Context& context);
void rope(const Call& call, const Context& context);
void add_rms_norm(const Call& call, const Context& context);
void cross_entropy(const Call& call, const Context& context);
void topk(const Call& call, const Context& context);
void quantize(const Call& call, const Context& context);
void gather(const Call& call, const Context& context);
void scatter_add(const Call& call, const Context& context);

}  // namespace stridecheck::cuda
