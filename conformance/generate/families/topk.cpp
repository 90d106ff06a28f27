// topk has a softmax's rows, and k beside them.
#include "stridecheck/conformance/generate/families/family.hpp"
#include "stridecheck/conformance/generate/scenario.hpp"

namespace stridecheck::conformance {
namespace {

constexpr std::array<std::string_view, 1> topk_dimensions{"k"};

int selected_axis(const Step& step) { return from_front(step.attributes.axis, step.inputs[0].shape.size()); }

void lengthen_rows(Step& step, Index least) {
  Dims shape = step.inputs[0].shape;
  shape[selected_axis(step)] = std::max(shape[selected_axis(step)], least);
  change_shape(step.inputs[0], shape);
}

void draw_topk(Draft& d) {
  row_rules.draw(d);
  const Index length = d.step.inputs[0].shape[selected_axis(d.step)];
  d.step.attributes.k = std::min(
      length, d.random.pick<Index>({1, 1, 2, 4, 8, d.random.between(1, 70), length < 300 ? length : 50}));
  d.pin_attributes();
  lengthen_rows(d.step, d.step.attributes.k);
}

void link_topk(Dimensions& d) {
  for (int axis = 0; axis < d.rank(0); ++axis) {
    d.begin(d.step.inputs[0].shape[axis]);
    for (std::size_t i = 0; i < (axis == selected_axis(d.step) ? 1 : d.step.operand_count()); ++i)
      d.use(i, axis);
  }
  d.begin(d.step.attributes.k, "k");
}

bool resize_topk(Step& step, const Dimension& dimension, Index extent) {
  if (dimension.name.empty()) return resize_axes(step, dimension, extent);
  step.attributes.k = extent;
  lengthen_rows(step, extent);
  return true;
}

void refit_k(Step& step) {
  const Dims& shape = step.inputs[0].shape;
  const int axis = selected_axis(step);
  if (axis >= 0 && axis < shape.size()) step.attributes.k = std::min(step.attributes.k, shape[axis]);
}

/// A router's experts, and a sampler's vocabulary. Ties, and rows that are all negative, are in the data.
void add_topk_scenarios(Scenarios& scenarios) {
  for (const auto& [k, length] : {std::pair<Index, Index>{1, 64},
                                  {2, 8},
                                  {8, 256},
                                  {33, 100},
                                  {1, 32'000},
                                  {50, 32'000},
                                  {300, 5000}}) {
    const DraftOptions options{.along = 1,
                               .pin_attributes = [k](Attributes& attributes) { attributes.k = k; }};
    for (const Data data : {Data::normal, Data::ramp, Data::constant, Data::masked, Data::offset}) {
      scenarios.add_data(FaultClass::index_map, data, {length < 1000 ? 13 : 2, length}, options);
    }
  }
}

}  // namespace

const FamilyRules selection_rules{row_rules.outline, draw_topk, link_topk,       row_rules.variant_count,
                                  resize_topk,       refit_k,   topk_dimensions, add_topk_scenarios};

}  // namespace stridecheck::conformance
