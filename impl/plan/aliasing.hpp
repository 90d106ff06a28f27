#pragma once

#include "stridecheck/core/call.hpp"

namespace stridecheck::plan {

/// Whether writing `out` could change what is still to be read from an input of a valid call, so
/// that the input must be copied first.
bool is_overwritten(const Call& call, std::size_t input);

}  // namespace stridecheck::plan
