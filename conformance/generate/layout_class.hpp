// What is awkward about a case's operands, whatever it was generated for.
#pragma once

#include <bitset>

#include "stridecheck/core/case.hpp"

namespace stridecheck::conformance {

inline constexpr std::array<std::string_view, 10> layout_class_names{
    "dense",       "permuted",   "sliced",         "broadcast", "reversed",
    "overlapping", "misaligned", "shared storage", "empty",     "rank 0"};

/// One bit for each name. A case is dense if it is nothing else.
using LayoutClasses = std::bitset<layout_class_names.size()>;

LayoutClasses layout_classes(const Case& steps);

}  // namespace stridecheck::conformance
