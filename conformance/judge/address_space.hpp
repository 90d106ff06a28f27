// Addresses for one copy of a case. Only the placement's windows can be touched, and they hold anything.
#pragma once

#include <memory>

#include "stridecheck/conformance/judge/placement.hpp"

namespace stridecheck::conformance {

/// Throws std::system_error, as the next one does.
std::shared_ptr<std::byte> map_private(const Placement& placement);

/// The same memory in every process that maps this copy, 0 or 1, of the file.
std::shared_ptr<std::byte> map_shared(const Placement& placement, int file, Index copy);

}  // namespace stridecheck::conformance
