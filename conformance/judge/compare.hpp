#pragma once

#include "stridecheck/conformance/judge/outcome.hpp"
#include "stridecheck/core/call.hpp"
#include "stridecheck/reference/rules.hpp"

namespace stridecheck::conformance {

/// Compares every element of `result`, which is row-major, with the reference's answer for `call`.
Outcome compare(const Call& call, std::span<const std::byte> result, reference::Rules rules, int threads = 1);

struct Relaxation {
  std::uint32_t flag;
  std::string_view name;
};

inline constexpr std::array relaxations{Relaxation{SC_FLUSHES_SUBNORMALS, "SC_FLUSHES_SUBNORMALS"},
                                        Relaxation{SC_APPROXIMATE_DIVISION, "SC_APPROXIMATE_DIVISION"},
                                        Relaxation{SC_NARROWS_SCALARS, "SC_NARROWS_SCALARS"},
                                        Relaxation{SC_TF32, "SC_TF32"},
                                        Relaxation{SC_HALF_ACCUMULATION, "SC_HALF_ACCUMULATION"}};

}  // namespace stridecheck::conformance
