// One condition that a backend sets on calls, such as "K % 32 == 0". docs/plugins.md lists them.
#pragma once

#include "stridecheck/conformance/generate/dimensions.hpp"
#include "stridecheck/core/pattern/relation.hpp"

namespace stridecheck::conformance {

struct Condition {
  enum class Subject : std::uint8_t {
    rank,
    same_shape,
    absent,
    present,
    attribute,
    dtype,
    shape,
    size,
    dimensions,
    dense,
    distinct,
    inner_stride,
    outer_stride,
    stride,
    address,
    span,
    finite,
  };
  enum class About : std::uint8_t { form, extents, layout, data };

  /// Throws InputError.
  static Condition read(Scanner& in, const Op& op);

  /// Why a case that breaks it is not run.
  std::string objection() const;
  About about() const;
  bool concerns(const Step& step, std::size_t operand_number) const;
  bool allows(Index number) const;
  bool holds(const Step& step, std::size_t operand_number) const;
  bool holds(const Step& step) const;

  std::string text;
  bool is_implied = false;  ///< By the parameters of a Python function, and not written by its author.
  bool is_of_input = false;
  std::string operand;  ///< Empty where none is named.
  Subject subject = Subject::rank;
  Relation relation;  ///< Between dimensions.
  Index axis = 0;
  Index modulus = 0;  ///< 0 for none.
  Comparison comparison = Comparison::equal;
  std::vector<Index> values;  ///< Any of them will do.
  const AttributeSpec* attribute = nullptr;
  std::vector<Attributes> pinned;  ///< Each holds one of the attribute's values.
};

/// The step's named dimensions, and its whole-number attributes.
Binding bind_dimensions(const Step& step);

/// Whether the attribute means what its default does, as axis=1 does for a matrix.
bool is_default(const Step& step, const AttributeSpec& spec);

}  // namespace stridecheck::conformance
