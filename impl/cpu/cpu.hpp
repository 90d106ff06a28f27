// The tuned CPU kernels. They take any layout, and an output that overlaps its inputs in any way.
#pragma once

#include "stridecheck/core/call.hpp"
#include "stridecheck/impl/cpu/options.hpp"

namespace stridecheck::cpu {

/// Throws InputError, with nothing written, if the call is not valid.
void run(const Call& call, const Options& options = {});

}  // namespace stridecheck::cpu
