// Changes that each take one awkward property from a case. Those after which a failing case passes
// say what the fault is about, and tell one cause from another.
#pragma once

#include "stridecheck/core/case.hpp"

namespace stridecheck::conformance {

/// Two that are equal do the same, on any case of one op.
struct Remedy {
  enum class Kind : std::uint8_t {
    first_call,  ///< It takes a new process, so remedied() cannot do it.
    dense,
    no_offset,
    without_operand,
    plain_typing,
    usual_dtype,
    unshared,
    not_broadcast,
    normal_data,
    default_attribute,
    plain_attribute,  ///< For one that has no default.
    explicit_shape,
    two_items,
    not_empty,
    whole_vectors,
    one_row,
    tiny,
  };

  /// So many faults vanish with a change of size that these are asked only where no other helps.
  bool is_about_size() const;
  /// It tells causes apart, but holds for too few sizes to be printed.
  bool is_coarse() const {
    return kind == Kind::whole_vectors || kind == Kind::one_row || kind == Kind::tiny;
  }
  /// Completes "passes ...", as in "when b is dense".
  std::string text(const Op& op) const;
  auto operator<=>(const Remedy&) const = default;

  Kind kind;
  std::string_view subject = {};  ///< The name of an operand or an attribute.
};

/// Those that would change this case.
std::vector<Remedy> remedies_for(const Case& steps);

/// Nothing if the result is not valid.
std::optional<Case> remedied(Case steps, const Remedy& remedy);

}  // namespace stridecheck::conformance
