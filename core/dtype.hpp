#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

#include "stridecheck/core/dims.hpp"

namespace stridecheck {

enum class DType : std::uint8_t { f16, bf16, f32, f64, i8, i16, i32, i64 };

inline constexpr std::array all_dtypes{DType::f16, DType::bf16, DType::f32, DType::f64,
                                       DType::i8,  DType::i16,  DType::i32, DType::i64};

namespace detail {
inline constexpr std::array<std::string_view, 8> dtype_names{"f16", "bf16", "f32", "f64",
                                                             "i8",  "i16",  "i32", "i64"};
inline constexpr std::array<Index, 8> dtype_bytes{2, 2, 4, 8, 1, 2, 4, 8};
}  // namespace detail

constexpr std::string_view name_of(DType dtype) { return detail::dtype_names[static_cast<int>(dtype)]; }
constexpr Index bytes_of(DType dtype) { return detail::dtype_bytes[static_cast<int>(dtype)]; }
constexpr bool is_float(DType dtype) { return dtype <= DType::f64; }
constexpr bool is_half(DType dtype) { return dtype <= DType::bf16; }

/// The type in which arithmetic on `dtype` is done.
constexpr DType compute_type(DType dtype) { return is_half(dtype) ? DType::f32 : dtype; }

constexpr std::int64_t highest_integer(DType dtype) {
  return std::numeric_limits<std::int64_t>::max() >> (64 - 8 * bytes_of(dtype));
}
constexpr std::int64_t lowest_integer(DType dtype) { return -highest_integer(dtype) - 1; }

constexpr std::optional<DType> find_dtype(std::string_view name) {
  for (const DType dtype : all_dtypes) {
    if (name_of(dtype) == name) return dtype;
  }
  return std::nullopt;
}

inline DType dtype_named(std::string_view name) {
  if (const auto dtype = find_dtype(name)) return *dtype;
  refuse("unknown dtype '{}'; the dtypes are f16 bf16 f32 f64 i8 i16 i32 i64", name);
}

}  // namespace stridecheck
