#pragma once

#include "stridecheck/conformance/generate/random.hpp"
#include "stridecheck/core/case.hpp"

namespace stridecheck::conformance {

/// Gives a step of a custom op dense operands. Its largest input takes as much of `shape` as it can.
void draft_custom(Step& step, const Dims& shape, Random& random);

}  // namespace stridecheck::conformance
