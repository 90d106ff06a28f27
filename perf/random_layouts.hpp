// Large memory-bound calls on layouts that nobody chose, to find the ones that a kernel is slow on.
#pragma once

#include "stridecheck/perf/workloads.hpp"

namespace stridecheck::perf {

inline constexpr std::string_view random_layouts_name = "random layouts";

/// Each case depends only on the seed and its own position. By default its largest operand alone is more
/// than a common L3 holds.
Workload random_layouts(int count, std::uint64_t seed, Index operand_bytes = Index{48} << 20);

}  // namespace stridecheck::perf
