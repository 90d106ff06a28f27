// The strided engine. It walks a tiling, stages awkward operands through scratch, and hands
// contiguous spans to a kernel.
#pragma once

#include "stridecheck/impl/cpu/options.hpp"
#include "stridecheck/impl/cpu/span_kernel.hpp"
#include "stridecheck/impl/plan/access.hpp"

namespace stridecheck::cpu {

enum class Stores : std::uint8_t { by_size, cached, streamed };

/// The nest's operands must not overlap its output, unless exactly.
void apply(plan::LoopNest nest, const SpanKernel& kernel, const Options& options,
           Stores stores = Stores::by_size);

/// For a nest of two operands with one element size.
void copy(const plan::LoopNest& nest, const Options& options, Stores stores = Stores::by_size);

/// For views of one shape. It casts where their dtypes differ.
void copy(const View& to, const View& from, const Options& options, Stores stores = Stores::by_size);

/// How to write an output as part of a job with this much traffic in all.
inline Stores stores_for(Index traffic_bytes, const Options& options) {
  return traffic_bytes > options.tuning.streaming_bytes ? Stores::streamed : Stores::cached;
}

inline plan::Residence residence_for(Index traffic_bytes, const Options& options) {
  return traffic_bytes > options.tuning.prefetching_bytes ? plan::Residence::memory : plan::Residence::cache;
}

/// For a softmax or a norm, which reads as much as it writes.
inline plan::Output output_of(const Call& call, const Options& options) {
  const View& out = call.out;
  const bool aligned = reinterpret_cast<std::intptr_t>(out.data) % out.element_bytes() == 0;
  const bool streams = aligned && out.data != call.inputs.front().data &&
                       stores_for(2 * out.count() * out.element_bytes(), options) == Stores::streamed;
  return streams ? plan::Output::streamable : plan::Output::cached;
}

}  // namespace stridecheck::cpu
