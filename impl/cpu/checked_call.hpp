#pragma once

#include "stridecheck/core/call.hpp"
#include "stridecheck/core/function_ref.hpp"
#include "stridecheck/impl/cpu/options.hpp"

namespace stridecheck::cpu {

void check_options(const Call& call, const Options& options);

/// Validates a call and, unless its output is empty, hands it to `work` with a copy in place of
/// each input that the output would overwrite.
void with_checked_call(const Call& call, const Options& options, FunctionRef<void(const Call&)> work);

}  // namespace stridecheck::cpu
