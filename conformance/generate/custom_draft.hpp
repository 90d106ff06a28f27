#pragma once

#include "stridecheck/conformance/generate/draft.hpp"

namespace stridecheck::conformance {

/// Gives a step of a custom op dense operands. Its largest input takes as much of `shape` as it can.
void draft_custom(Step& step, const Dims& shape, const Wishes& wishes, Random& random);

}  // namespace stridecheck::conformance
