// Calls whose time would go on planning. They take no heap, no scratch and no threads.
#pragma once

#include "stridecheck/core/call.hpp"
#include "stridecheck/impl/cpu/options.hpp"

namespace stridecheck::cpu {

/// For a call that has not been validated. False, with nothing written, unless it is small and plainly sound.
/// Throws what validation would.
bool run_small(const Call& call, const Options& options);

}  // namespace stridecheck::cpu
