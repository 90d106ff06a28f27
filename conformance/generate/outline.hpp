// A call in the few terms that kernels branch on, whatever its rank. Each family reads one from a call, and
// draws a call for one.
#pragma once

#include "stridecheck/conformance/generate/draft.hpp"

namespace stridecheck::conformance {

/// One of the values that a factor can have.
struct Level {
  std::string name;
  int weight = 0;  ///< How usual it is in the calls that models make.
};

/// The products of groups of extents, such as a softmax's rows and their length.
using Sides = InlineVector<Index, 6>;

struct Outline {
  int rank = 0;
  int form = 0;  ///< Such as which axes are reduced, or which operand is broadcast. Negative for none.
  Sides sides;
};

struct OutlineRules {
  std::vector<std::string> (*sides)(const Op& op);
  /// The usual one is first.
  std::vector<Level> (*forms)(const Op& op);
  Outline (*of)(const Step& step);
  /// As near to it as the op allows. The outputs may still have to be refitted.
  Step (*draw)(const Op& op, Typing typing, const Outline& outline, const DraftOptions& options,
               Random& random);
  /// About the elements of the largest operand, or more where the work outgrows them.
  double (*size)(const Op& op, const Sides& sides) = [](const Op&, const Sides& all) {
    double product = 1;
    for (const Index side : all) product *= static_cast<double>(side);
    return product;
  };
  /// Those of a few calls of a large model. If it is null, the sides are taken for those of matrices.
  std::vector<Sides> (*largest)(Random& random) = nullptr;
};

const OutlineRules& outline_rules(const Op& op);

inline Outline outline_of(const Step& step) { return outline_rules(*step.op).of(step); }

}  // namespace stridecheck::conformance
