// One condition that a backend sets on calls, such as "K % 32 == 0". docs/plugins.md lists them.
#pragma once

#include "stridecheck/conformance/generate/dimensions.hpp"
#include "stridecheck/core/scanner.hpp"

namespace stridecheck::conformance {

struct Condition {
  enum class Subject : std::uint8_t {
    // Of the call's form.
    rank,
    same_shape,
    absent,
    present,
    attribute,
    // Of its extents.
    shape,
    size,
    dimension,
    // Of its layouts.
    dense,
    distinct,
    inner_stride,
    outer_stride,
    stride,
    address,
    span,
    // Of its data.
    finite,
  };
  enum class Relation : std::uint8_t { equal, unequal, at_most, below, at_least, above };

  /// Throws InputError.
  static Condition read(Scanner& in, const Op& op);

  bool is_about_layout() const { return subject >= Subject::dense && subject <= Subject::span; }
  bool concerns(const Step& step, std::size_t operand_number) const;
  bool allows(Index number) const;
  bool holds(const Step& step, std::size_t operand_number) const;
  bool holds(const Step& step) const;

  std::string text;
  std::string operand;  ///< Empty where none is named.
  Subject subject = Subject::rank;
  std::string name;  ///< Of a dimension.
  Index axis = 0;
  Index modulus = 0;  ///< 0 for none.
  Relation relation = Relation::equal;
  Index value = 0;
  const AttributeSpec* attribute = nullptr;
  Attributes pinned;  ///< Holds the attribute's value.
};

/// Whether the attribute means what its default does, as axis=1 does for a matrix.
bool is_default(const Step& step, const AttributeSpec& spec);

}  // namespace stridecheck::conformance
