#pragma once

#include <vector>

#include "stridecheck/core/call.hpp"
#include "stridecheck/core/function_ref.hpp"

namespace stridecheck::plan {

/// Whether writing the outputs could change what is still to be read from an input of a valid call, so
/// that the input must be copied first.
bool is_overwritten(const Call& call, std::size_t input);

/// The call, with a copy in place of each such input, which is still broadcast where it was.
/// `duplicate` makes the copy. The result may borrow `inputs`.
Call without_overwritten_inputs(const Call& call, std::vector<View>& inputs,
                                FunctionRef<View(const View&)> duplicate);

}  // namespace stridecheck::plan
