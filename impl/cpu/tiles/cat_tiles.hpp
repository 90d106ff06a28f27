// Inputs that interleave finely would each make a pass over all of the output's cache lines. So the output is
// assembled in scratch, a tile at a time.
#pragma once

#include "stridecheck/core/call.hpp"
#include "stridecheck/impl/cpu/options.hpp"

namespace stridecheck::cpu {

/// False, with nothing done, where one copy for each input does as well.
bool cat_in_tiles(const Call& call, int axis, bool stream, const Options& options);

}  // namespace stridecheck::cpu
