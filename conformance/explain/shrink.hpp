#pragma once

#include "stridecheck/core/case.hpp"
#include "stridecheck/core/function_ref.hpp"

namespace stridecheck::conformance {

struct ShrinkOptions {
  /// Whether earlier calls may be dropped. That needs a process that remembers none.
  bool drops_calls = true;
  /// Whether to keep operands against their guard pages, as a read past the end needs.
  bool keeps_ends = false;
};

/// Makes a failing case small and plain, one change at a time, until no change leaves it failing.
/// `fails` is asked only of valid cases, and of each once.
Case shrink(Case steps, FunctionRef<bool(const Case&)> fails, const ShrinkOptions& options = {});

}  // namespace stridecheck::conformance
