// How much a valid call has to do, by the op table. Doubles, since a count may pass 2^63.
#pragma once

#include "stridecheck/core/call.hpp"

namespace stridecheck {

/// How often the op's formula is applied.
double element_operations(const Call& call);

inline double flops(const Call& call) { return call.op->flops * element_operations(call); }

/// A view's elements, each counted once however often it is broadcast.
Index stored_bytes(const View& view);

/// Below 1 where indices or a window leave some of an operand alone.
double touched_share(const Call& call, std::size_t operand);

/// The least traffic that does the job: each input read once, and each output written, and read if need be.
double moved_bytes(const Call& call);

}  // namespace stridecheck
