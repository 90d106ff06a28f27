// Every dtype, declared once. The Python package reads this table too.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "stridecheck/core/dims.hpp"

namespace stridecheck {

enum class DType : std::uint8_t { f16, bf16, f32, f64, i8, i16, i32, i64, u8, boolean, e4m3, e5m2 };

enum class NumberKind : std::uint8_t { real, signed_integer, unsigned_integer, truth };

struct DTypeRow {
  DType dtype;
  std::string_view name;
  NumberKind kind;
  Index bytes;
  std::uint8_t dlpack_code;     ///< As of DLPack 1.1. Older headers have no names for bool and fp8.
  std::string_view array_name;  ///< In NumPy or ml_dtypes, and in PyTorch.
  DType compute;                ///< What arithmetic on it is done in.
  int fraction_bits = 0;
  /// Without it, the top exponent holds numbers, and only its last pattern is a NaN.
  bool has_infinity = false;
  /// Bits that, set all over memory, make every element of this dtype a NaN if it has one.
  std::uint64_t poison = 0x7FF87FF87FF87FF8;
};

// clang-format off
inline constexpr std::array dtype_table{
    DTypeRow{DType::f16,     "f16",  NumberKind::real,             2, 2,  "float16",       DType::f32, 10, true},
    DTypeRow{DType::bf16,    "bf16", NumberKind::real,             2, 4,  "bfloat16",      DType::f32, 7,  true},
    DTypeRow{DType::f32,     "f32",  NumberKind::real,             4, 2,  "float32",       DType::f32, 23, true},
    DTypeRow{DType::f64,     "f64",  NumberKind::real,             8, 2,  "float64",       DType::f64, 52, true},
    DTypeRow{DType::i8,      "i8",   NumberKind::signed_integer,   1, 0,  "int8",          DType::i8},
    DTypeRow{DType::i16,     "i16",  NumberKind::signed_integer,   2, 0,  "int16",         DType::i16},
    DTypeRow{DType::i32,     "i32",  NumberKind::signed_integer,   4, 0,  "int32",         DType::i32},
    DTypeRow{DType::i64,     "i64",  NumberKind::signed_integer,   8, 0,  "int64",         DType::i64},
    DTypeRow{DType::u8,      "u8",   NumberKind::unsigned_integer, 1, 1,  "uint8",         DType::u8},
    DTypeRow{DType::boolean, "bool", NumberKind::truth,            1, 6,  "bool",          DType::boolean},
    DTypeRow{DType::e4m3,    "e4m3", NumberKind::real,             1, 10, "float8_e4m3fn", DType::f32, 3, false, 0x7F7F7F7F7F7F7F7F},
    DTypeRow{DType::e5m2,    "e5m2", NumberKind::real,             1, 12, "float8_e5m2",   DType::f32, 2, true,  0x7F7F7F7F7F7F7F7F},
};
// clang-format on

constexpr const DTypeRow& row_of(DType dtype) { return dtype_table[static_cast<std::size_t>(dtype)]; }

static_assert(std::ranges::all_of(dtype_table,
                                  [](const DTypeRow& row) { return &row_of(row.dtype) == &row; }),
              "a dtype's value is the number of its row");

/// One column, packed for the lookups that every call makes.
template <auto Column>
inline constexpr auto dtype_column = [] {
  std::array<std::remove_cvref_t<decltype(dtype_table[0].*Column)>, dtype_table.size()> column{};
  for (std::size_t i = 0; i < column.size(); ++i) column[i] = dtype_table[i].*Column;
  return column;
}();

inline constexpr auto all_dtypes = dtype_column<&DTypeRow::dtype>;

class DTypes {
 public:
  constexpr DTypes(std::initializer_list<DType> members = {}) {
    for (const DType dtype : members) add(dtype);
  }

  template <class Test>
  static constexpr DTypes where(Test test) {
    DTypes set;
    for (const DTypeRow& row : dtype_table) {
      if (test(row)) set.add(row.dtype);
    }
    return set;
  }

  constexpr void add(DType dtype) { bits_ |= 1U << static_cast<unsigned>(dtype); }
  constexpr bool has(DType dtype) const { return (bits_ >> static_cast<unsigned>(dtype) & 1U) != 0; }
  constexpr bool operator==(const DTypes&) const = default;

  /// In the table's order.
  constexpr InlineVector<DType, dtype_table.size()> members() const {
    InlineVector<DType, dtype_table.size()> all;
    for (const DType dtype : all_dtypes) {
      if (has(dtype)) all.push_back(dtype);
    }
    return all;
  }

 private:
  unsigned bits_ = 0;
};

namespace dtypes {
inline constexpr DTypes all = DTypes::where([](const DTypeRow&) { return true; });
inline constexpr DTypes reals =
    DTypes::where([](const DTypeRow& row) { return row.kind == NumberKind::real; });
inline constexpr DTypes halves{DType::f16, DType::bf16};
/// The built-in ops do arithmetic on these two sets. Any other dtype is only moved and cast.
inline constexpr DTypes floats{DType::f16, DType::bf16, DType::f32, DType::f64};
inline constexpr DTypes numbers{DType::f16, DType::bf16, DType::f32, DType::f64, DType::i8,
                                DType::i16, DType::i32,  DType::i64, DType::u8};
/// What is quantized, and what it is quantized to.
inline constexpr DTypes narrow_floats{DType::f16, DType::bf16, DType::f32};
inline constexpr DTypes quantized{DType::i8, DType::e4m3, DType::e5m2};
/// What a backend is asked about unless it names another dtype. It is frozen: plugins rely on it.
inline constexpr DTypes of_abi_2{DType::f16, DType::bf16, DType::f32, DType::f64,
                                 DType::i8,  DType::i16,  DType::i32, DType::i64};
}  // namespace dtypes

constexpr std::string_view name_of(DType dtype) { return row_of(dtype).name; }
constexpr Index bytes_of(DType dtype) {
  return dtype_column<&DTypeRow::bytes>[static_cast<std::size_t>(dtype)];
}
constexpr bool is_float(DType dtype) { return dtypes::reals.has(dtype); }
constexpr bool is_half(DType dtype) { return dtypes::halves.has(dtype); }
constexpr bool is_signed_integer(DType dtype) { return row_of(dtype).kind == NumberKind::signed_integer; }
constexpr DType compute_type(DType dtype) { return row_of(dtype).compute; }

/// For a dtype that is no float. A bool is 0 or 1.
constexpr std::int64_t highest_integer(DType dtype) {
  if (dtype == DType::boolean) return 1;
  const Index unused_bits = 64 - 8 * bytes_of(dtype) - (is_signed_integer(dtype) ? 0 : 1);
  return std::numeric_limits<std::int64_t>::max() >> unused_bits;
}
constexpr std::int64_t lowest_integer(DType dtype) {
  return is_signed_integer(dtype) ? -highest_integer(dtype) - 1 : 0;
}

constexpr std::optional<DType> find_dtype(std::string_view name) {
  for (const DType dtype : all_dtypes) {
    if (name_of(dtype) == name) return dtype;
  }
  return std::nullopt;
}

/// Throws InputError.
DType dtype_named(std::string_view name);

/// "f16, f32 and f64"
std::string to_string(DTypes set, std::string_view conjunction = "and");

/// Dtypes that go together in a call. Each operand of an op says which of the two it has.
struct Typing {
  constexpr Typing(DType only) : first(only), second(only) {}
  constexpr Typing(DType of_line, DType other) : first(of_line), second(other) {}

  constexpr bool is_mixed() const { return first != second; }
  constexpr auto operator<=>(const Typing&) const = default;

  DType first;  ///< The one that a case line names.
  DType second;
};

/// "bf16", or "bf16:f32" if it is mixed.
std::string to_string(Typing typing);

}  // namespace stridecheck
