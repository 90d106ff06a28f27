// The limit for a memory-bound case: plain streaming loops that read and write as many bytes, in the
// case's own buffers, so that the caches are in the same state.
#pragma once

#include <functional>
#include <vector>

#include "stridecheck/conformance/judge/case_memory.hpp"
#include "stridecheck/perf/stream_loop.hpp"

namespace stridecheck::perf {

/// Streams that move the bytes of the current step, in whole cache lines of the working copy.
std::vector<Stream> streams_for(const conformance::CaseMemory& memory);

/// Ways to run the streams, of which the fastest is the limit. They overwrite the output.
std::vector<std::function<void()>> limit_candidates(const std::vector<Stream>& streams, int threads,
                                                    bool bypass_cache);

}  // namespace stridecheck::perf
