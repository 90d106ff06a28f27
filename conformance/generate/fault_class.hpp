#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace stridecheck::conformance {

/// The kind of fault that a generated case is built to expose. docs/conformance.md describes each.
enum class FaultClass : std::uint8_t {
  dense,
  output_strides,
  input_strides,
  offset,
  unit_axis,
  index_map,
  zero_stride,
  negative_stride,
  aliasing,
  alignment,
  tail,
  index_32,
  caps,
  empty,
  scalar,
  cancellation,
  accumulator,
  non_finite,
  range,
  state,
  mutation,
  random_layout,
  combination,
};

inline constexpr std::array<std::string_view, 23> fault_class_names{
    "dense",       "output strides",  "input strides", "offset",        "unit axis",   "index map",
    "zero stride", "negative stride", "aliasing",      "alignment",     "tail",        "32-bit index",
    "caps",        "empty",           "scalar",        "cancellation",  "accumulator", "non-finite",
    "range",       "state",           "mutation",      "random layout", "combination"};

constexpr std::string_view name_of(FaultClass fault) { return fault_class_names[static_cast<int>(fault)]; }

}  // namespace stridecheck::conformance
