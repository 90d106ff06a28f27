#include "stridecheck/core/dims.hpp"

namespace stridecheck {

std::string comma_separated(const Dims& dims) {
  std::string text;
  for (const Index value : dims) {
    if (!text.empty()) text += ',';
    text += std::to_string(value);
  }
  return text;
}

std::string to_string(const Dims& dims) { return fmt::format("[{}]", comma_separated(dims)); }

}  // namespace stridecheck
