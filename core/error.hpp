#pragma once

#include <fmt/core.h>
// fmt::format moved to this header, which is slower to compile.
#if FMT_VERSION >= 110000
#include <fmt/format.h>
#endif

#include <stdexcept>
#include <utility>

namespace stridecheck {

/// The caller asked for something that makes no sense. Thrown before anything is written.
class InputError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void refuse(fmt::format_string<Args...> message, Args&&... args) {
  throw InputError(fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace stridecheck
