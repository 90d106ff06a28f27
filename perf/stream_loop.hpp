// The plainest loops that move memory. They share no code with the kernels that they measure.
#pragma once

#include <cstddef>

#include "stridecheck/core/dims.hpp"

namespace stridecheck::perf {

/// Reads `bytes` from each source and, unless `out` is null, writes as many.
struct Stream {
  std::byte* out = nullptr;
  InlineVector<const std::byte*, 3> sources;
  Index bytes = 0;
};

struct StreamStyle {
  bool bypass_cache = false;
  Index prefetch_bytes = 0;
  Index ways = 1;  ///< Parts of the stream that advance together, to keep more misses in flight.
};

/// `out` must start a cache line, and `bytes` be a whole number of lines.
void run_stream(const Stream& stream, const StreamStyle& style);

}  // namespace stridecheck::perf
