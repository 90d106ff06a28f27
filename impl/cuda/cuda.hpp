// The tuned CUDA kernels. They take any layout, and an output that overlaps its inputs in any way.
#pragma once

#include "stridecheck/core/call.hpp"
#include "stridecheck/impl/cuda/context.hpp"

namespace stridecheck::cuda {

/// Queues the call on the context's stream, and never waits for it. Throws InputError, with nothing
/// written, if the call is not valid.
void run(const Call& call, const Context& context);

}  // namespace stridecheck::cuda
