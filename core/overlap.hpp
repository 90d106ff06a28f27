// Whether views share memory. Views that interleave without touching, such as the even and odd
// columns of a matrix, are told apart from views that do touch.
#pragma once

#include "stridecheck/core/view.hpp"

namespace stridecheck {

/// The question is NP-complete, so contrived strides can exhaust the search and give `unknown`.
enum class Overlap : std::uint8_t { no, yes, unknown };

/// Whether two indices of one layout address the same element.
Overlap self_overlap(const Dims& shape, const Dims& strides);

/// Whether any byte belongs to both views.
Overlap overlap(const View& a, const View& b);

/// Whether both address the same bytes at every index.
bool same_elements(const View& a, const View& b);

}  // namespace stridecheck
