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

}  // namespace stridecheck::cuda
