// The calls of one op that a backend accepts, and the means to bring a generated one inside.
#pragma once

#include "stridecheck/conformance/generate/condition.hpp"
#include "stridecheck/conformance/generate/draft.hpp"

namespace stridecheck::conformance {

class Domain {
 public:
  /// `text` is conditions between commas. Throws InputError.
  Domain(const Op& op, std::string_view text);

  const std::string& text() const { return text_; }
  /// The first condition that a case breaks, or null.
  const Condition* broken_by(const Case& steps) const;

  /// As draft(), with the nearest rank, attributes and extents that are accepted. Where it finds none,
  /// the result is outside.
  Step draft(const Op& op, Typing typing, const Dims& shape, DraftOptions options, Random& random) const;

  /// Tells a draft of the conditions that shapes may follow from.
  void steer(DraftOptions& options, Random& random) const;
  /// With the nearest attributes and extents that are accepted, if there are any.
  std::optional<Step> moved_inside(Step step) const;
  /// With its longest dimensions halved until it meets any limit on `size`.
  std::optional<Step> cut_to_size(Step step) const;

  /// Makes the operands whose layouts are not accepted plain. Returns whether there were any.
  bool straighten(Step& step) const;

  bool runs_in_place = false;  ///< The backend declares SC_IN_PLACE or SC_ANY_OVERLAP.

 private:
  Index faults_of_form(const Step& step) const;
  DraftOptions within(DraftOptions options, int rank) const;
  std::optional<Step> with_attributes(Step step) const;
  std::optional<Step> with_extents(Step step) const;
  bool allows(const Step& step, const Dimension& dimension, Index extent, bool is_alone) const;

  std::string text_;
  std::vector<Condition> conditions_;
  std::vector<Relation> relations_;  ///< Of the conditions on dimensions.
};

}  // namespace stridecheck::conformance
