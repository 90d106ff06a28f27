#pragma once

#include "stridecheck/conformance/generate/draft.hpp"

namespace stridecheck::conformance {

/// Gives a step of a reduction, softmax, norm or product its inputs and attributes.
void draft_accumulating(Step& step, const Dims& shape, const Wishes& wishes, Random& random);

}  // namespace stridecheck::conformance
