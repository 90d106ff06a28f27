// The floats and masks that mean something particular to an op of a transformer.
#pragma once

#include <functional>

#include "stridecheck/conformance/data/random.hpp"
#include "stridecheck/core/case.hpp"

namespace stridecheck::conformance {

/// `noise` is the element's own draw from N(0,1). A bool is true unless this gives minus infinity.
using ValueSource = std::function<double(Index position, double noise, Random& random)>;

/// Empty where the pattern means what it does for any op.
ValueSource transformer_data(const Step& step, std::size_t operand);
ValueSource attention_data(const Step& step, std::size_t operand);

}  // namespace stridecheck::conformance
