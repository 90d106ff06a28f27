#pragma once

#include <vector>

#include "stridecheck/conformance/judge/outcome.hpp"
#include "stridecheck/core/call.hpp"
#include "stridecheck/reference/reference.hpp"

namespace stridecheck::conformance {

/// An output's elements, in row-major order.
using Result = std::span<const std::byte>;
using reference::Outputs;

/// With the reference's answer for `call`. If it `advises`, a failure says what arithmetic would explain it.
Outcome compare(const Call& call, Result result, reference::Rules rules, int threads = 1,
                reference::Wanted wanted = {}, bool advises = true);

/// One run of the reference for several backends, under the strictest rules. One that gets no
/// outcome here may still pass under its backend's own.
std::vector<std::optional<Outcome>> pass_together(const Call& call, std::span<const Outputs* const> results,
                                                  int threads);

struct Relaxation {
  std::uint32_t flag;
  std::string_view name;
};

inline constexpr std::array relaxations{Relaxation{SC_FLUSHES_SUBNORMALS, "SC_FLUSHES_SUBNORMALS"},
                                        Relaxation{SC_APPROXIMATE_DIVISION, "SC_APPROXIMATE_DIVISION"},
                                        Relaxation{SC_NARROWS_SCALARS, "SC_NARROWS_SCALARS"},
                                        Relaxation{SC_TF32, "SC_TF32"},
                                        Relaxation{SC_HALF_ACCUMULATION, "SC_HALF_ACCUMULATION"},
                                        Relaxation{SC_FP8_ACCUMULATION, "SC_FP8_ACCUMULATION"}};

}  // namespace stridecheck::conformance
