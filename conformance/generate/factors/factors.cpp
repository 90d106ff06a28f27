#include "stridecheck/conformance/generate/factors/factors.hpp"

namespace stridecheck::conformance {

Factors::Factors(const Op& for_op, Typing for_typing, bool runs_in_place)
    : op(for_op), typing(for_typing), first_ids_{0} {
  add_size_factors(*this);
  add_value_factors(*this);
  add_layout_factors(*this, runs_in_place);
  for (const Factor& factor : all)
    first_ids_.push_back(first_ids_.back() + static_cast<int>(factor.levels.size()));
}

Levels Factors::measure(const Case& steps) const {
  const Outline outline = outline_of(steps.back());
  Levels levels;
  for (const Factor& factor : all) {
    levels.push_back(factor.levels.empty() ? no_level
                                           : static_cast<std::int16_t>(factor.measure(steps, outline)));
  }
  return levels;
}

}  // namespace stridecheck::conformance
