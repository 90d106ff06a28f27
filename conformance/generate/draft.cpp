#include "stridecheck/conformance/generate/draft.hpp"

#include "stridecheck/conformance/generate/families/family.hpp"
#include "stridecheck/conformance/generate/shapes.hpp"

namespace stridecheck::conformance {

const OutlineRules& outline_rules(const Op& op) { return rules_of(op).outline; }

Outline matrix_outline(const Dims& shape, int form) {
  if (shape.empty()) return {0, form, {1, 1}};
  return {shape.size(), form, {volume({shape.begin(), shape.end() - 1}), shape.back()}};
}

Dims matrix_shape(const Outline& outline, int least_rank, Random& random) {
  const int rank = std::max({outline.rank, least_rank, outline.sides[0] == 1 ? 1 : 2});
  Dims shape = shapes::spread(outline.sides[0], rank - 1, random);
  shape.push_back(outline.sides[1]);
  return shape;
}

int variant_count(const Op& op, DType dtype) { return rules_of(op).variant_count(op, dtype); }

Step draft(const Op& op, Typing typing, const Dims& shape, const DraftOptions& options, Random& random) {
  Draft made{{&op, typing.first, {}, {}, default_attributes(op)},
             typing.is_mixed() ? typing : op.usual_typing(typing.first),
             shape,
             options,
             random};
  made.step.seed = static_cast<std::uint64_t>(random.between(1, 999'999));
  const bool computes = op.flops > 0 || op.family() == Family::cast;
  made.step.data = computes ? random.pick({Data::normal, Data::normal, Data::positive, Data::ramp})
                            : random.pick({Data::normal, Data::bits});
  rules_of(op).draw(made);
  add_dense_outputs(made.step, made.typing);
  return std::move(made.step);
}

}  // namespace stridecheck::conformance
