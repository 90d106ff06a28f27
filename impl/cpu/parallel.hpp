#pragma once

#include "stridecheck/core/function_ref.hpp"
#include "stridecheck/impl/cpu/options.hpp"

namespace stridecheck::cpu {

/// Calls work(first, last) on ranges that cover [0, count), on as many threads as `cost_bytes` of
/// memory traffic, or work that takes as long, is worth. An exception reaches the caller.
void parallel_for(Index count, Index cost_bytes, const Options& options,
                  FunctionRef<void(Index, Index)> work);

/// The most threads that parallel_for would use.
int threads_for(Index cost_bytes, const Options& options);

/// For work inside a parallel_for.
inline Options on_one_thread(Options options) {
  options.threads = 1;
  options.plans = nullptr;
  return options;
}

}  // namespace stridecheck::cpu
