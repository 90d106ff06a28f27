#pragma once

#include <set>

#include "stridecheck/conformance/judge/outcome.hpp"
#include "stridecheck/core/case.hpp"

namespace stridecheck::conformance {

/// What is still awkward about a shrunk case, such as "x: negative stride". The shrinker took away all
/// that it could, so these are what the fault needs. One remedy can cure faults that differ in them.
std::set<std::string> traits_of(const Step& step, const Outcome& outcome);

}  // namespace stridecheck::conformance
