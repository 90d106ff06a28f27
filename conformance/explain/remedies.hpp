// Changes that each take one awkward property from a case. Those after which a failing case passes
// say what the fault is about, and tell one cause from another.
#pragma once

#include <functional>

#include "stridecheck/core/case.hpp"

namespace stridecheck::conformance {

struct Remedy {
  enum class Kind : std::uint8_t {
    other,
    offset,
    size,  ///< So many faults vanish with a change of size that these are asked only where no other helps.
  };

  std::string text;  ///< Completes "passes ...", as in "when b is dense".
  std::function<void(Step&)> apply;
  Kind kind = Kind::other;
};

/// Those that would change this case. Two remedies with one text do the same.
std::vector<Remedy> remedies_for(const Case& steps);

/// Nothing if the result is not valid.
std::optional<Case> remedied(Case steps, const Remedy& remedy);

}  // namespace stridecheck::conformance
