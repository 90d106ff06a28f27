#pragma once

#include <cstdlib>

#include "stridecheck/core/backend.hpp"

namespace stridecheck::conformance {

inline Backend test_backend(std::string_view module, std::string_view variant) {
  return Backend(fmt::format("{}/tests/{}.so:{}", module_directory().string(), module, variant));
}

inline std::optional<Index> number_from_environment(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::optional<Index>(std::stoll(text)) : std::nullopt;
}

}  // namespace stridecheck::conformance
