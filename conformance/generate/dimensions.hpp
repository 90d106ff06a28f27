// Changes the size of a call and keeps it valid, with each layout as awkward as it was. The generator
// uses this to meet a backend's conditions, and the shrinker to make a case small.
#pragma once

#include "stridecheck/core/case.hpp"

namespace stridecheck::conformance {

/// Each item of a longer list is not worth a dimension of its own.
inline constexpr Index most_listed = 8;

/// Axes that must change together, such as K in both factors of a product.
struct Dimension {
  struct Use {
    std::size_t operand;
    int axis;
    bool repeats = false;  ///< Broadcast or reduced, so it keeps its extent of 1.
  };

  std::string name;  ///< One of FamilyRules::names, a pattern's symbol, or empty.
  Index extent = 0;
  std::vector<Use> uses = {};
};

std::vector<Dimension> dimensions_of(const Step& step);

/// Each gives nothing where the result would not be valid.
std::optional<Step> resized(Step step, const Dimension& dimension, Index extent);
std::optional<Step> without(Step step, const Dimension& dimension);
/// With one more axis in front, of extent 1.
std::optional<Step> with_leading_axis(Step step);
/// Gives the outputs the shapes and dtypes that the inputs and attributes now call for.
std::optional<Step> refitted(Step step);

/// Keeps the order of axes in memory, their directions, steps and gaps, and the offset.
void change_shape(Operand& operand, const Dims& shape);

}  // namespace stridecheck::conformance
