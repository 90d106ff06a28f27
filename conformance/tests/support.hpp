#pragma once

#include "stridecheck/conformance/generate/sample.hpp"
#include "stridecheck/core/backend.hpp"

namespace stridecheck::conformance {

inline Backend test_backend(std::string_view module, std::string_view variant) {
  return Backend(fmt::format("{}/tests/{}.so:{}", module_directory().string(), module, variant));
}

}  // namespace stridecheck::conformance
