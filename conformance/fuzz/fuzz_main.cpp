// libFuzzer's entry point. The first byte chooses the property, so one corpus serves all three.
#include <cstddef>
#include <cstdint>

#include "stridecheck/conformance/fuzz/properties.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace stridecheck::fuzz;
  if (size == 0) return 0;
  const std::string_view bytes(reinterpret_cast<const char*>(data) + 1, size - 1);
  (data[0] == 'L' ? case_line : (data[0] == 'D' ? declaration : abi_call))(bytes);
  return 0;
}
