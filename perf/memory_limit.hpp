// The limit for a memory-bound case: plain streaming loops that read and write as many cache lines, in
// the case's own buffers, so that the caches are in the same state.
#pragma once

#include <functional>
#include <vector>

#include "stridecheck/conformance/judge/case_memory.hpp"
#include "stridecheck/perf/stream_loop.hpp"

namespace stridecheck::perf {

/// The cache lines that hold a view's elements, in bytes. An estimate where its runs start at many
/// alignments.
Index touched_bytes(const View& view);

/// Streams that move the bytes of the current step, in whole cache lines of the working copy.
std::vector<Stream> streams_for(const conformance::CaseMemory& memory);

/// Ways to run the streams, of which the fastest is the limit. They overwrite the output.
std::vector<std::function<void()>> limit_candidates(const std::vector<Stream>& streams, int threads,
                                                    bool bypass_cache);

}  // namespace stridecheck::perf
