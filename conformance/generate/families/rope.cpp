#include "stridecheck/conformance/generate/families/family.hpp"
#include "stridecheck/conformance/generate/scenario.hpp"
#include "stridecheck/conformance/generate/shapes.hpp"

namespace stridecheck::conformance {
namespace {

constexpr std::array<std::string_view, 2> rope_dimensions{"d", "r"};

Index pairs_of(const Step& step) { return step.inputs[1].shape.back(); }

void draw_rope(Draft& d) {
  if (d.shape.empty()) d.shape.push_back(2);
  const int last = d.shape.size() - 1;
  const int variant = d.options.variant ? *d.options.variant : d.random.pick({0, 0, 1, 1, 2, 3});
  d.step.attributes.pairs = variant % 2 == 0 ? Pairs::half : Pairs::interleaved;
  Dims angles = d.shape;
  angles[last] = variant % 4 < 2 || d.shape[last] < 4
                     ? d.shape[last] / 2
                     : d.random.pick({d.shape[last] / 4, d.random.between(1, d.shape[last] / 2 - 1)});
  // The heads share their angles, and so may the batch.
  for (int axis = 0; axis < last; ++axis)
    angles[axis] = d.random.one_in(d.options.broadcast ? 2 : 3) ? 1 : angles[axis];
  while (angles.size() > 1 && angles[0] == 1 && d.random.one_in(2)) angles.erase(0);
  d.add("x", d.shape);
  d.add("cos", angles);
  d.add("sin", angles);
}

void link_rope(Dimensions& d) {
  const int last = d.rank(0) - 1;
  for (int axis = 0; axis <= last; ++axis) {
    d.begin(d.step.inputs[0].shape[axis], axis == last ? "d" : "");
    for (std::size_t i = 0; i <= d.out(); ++i) {
      if (axis < last || i == 0 || i == d.out()) d.use(i, axis - d.rank(0) + d.rank(i));
    }
  }
  d.begin(pairs_of(d.step), "r");
  for (const std::size_t i : {1, 2}) d.use(i, d.rank(i) - 1);
}

/// A rotation of all the channels stays one.
bool resize_rope(Step& step, const Dimension& dimension, Index extent) {
  const bool is_whole = pairs_of(step) == step.inputs[0].shape.back() / 2;
  resize_axes(step, dimension, extent);
  if (dimension.name == "r" && 2 * extent > step.inputs[0].shape.back())
    set_last_extent(step.inputs[0], 2 * extent);
  const Index pairs =
      dimension.name == "d" && (is_whole || pairs_of(step) > extent / 2) ? extent / 2 : pairs_of(step);
  for (const std::size_t i : {1, 2}) set_last_extent(step.inputs[i], pairs);
  return true;
}

Outline rope_outline(const Step& step) {
  const Dims& shape = step.inputs[0].shape;
  return matrix_outline(shape, pairs_of(step) == shape.back() / 2 ? 0 : 1);
}

Step draw_rope_outline(const Op& op, Typing typing, const Outline& outline, const DraftOptions& given,
                       Random& random) {
  DraftOptions options = given;
  options.variant = 2 * outline.form;
  return draft(op, typing, matrix_shape(outline, 1, random), options, random);
}

/// Heads before the tokens and after them, at the sizes of models.
void add_rope_scenarios(Scenarios& scenarios) {
  for (const Index size : {64, 80, 96, 128, 256}) {
    for (int variant = 0; variant < 4; ++variant) {
      scenarios.add(FaultClass::index_map, [=](Drawing& s) {
        const Step plain = s.draft({2, 3, 5, size}, {.variant = variant});
        Step step = plain;
        const Dims& x = step.inputs[0].shape;
        Dims angles = x;
        angles.back() = pairs_of(step);
        if (x.size() == 4) angles[s.random.pick({1, 2})] = 1;
        if (s.random.one_in(2) && x.size() > 1) angles.erase(0);
        for (const std::size_t i : {1, 2}) change_shape(step.inputs[i], angles);
        return Case{refitted(step).value_or(plain)};
      });
    }
  }
}

}  // namespace

const FamilyRules rotation_rules{
    {rows_and_columns,
     [](const Op&) { return std::vector<Level>{{"all channels turned", 3}, {"some channels copied", 1}}; },
     rope_outline, draw_rope_outline},
    draw_rope,
    link_rope,
    [](const Op&, DType) { return 4; },
    resize_rope,
    [](Step&) {},
    rope_dimensions,
    add_rope_scenarios};

}  // namespace stridecheck::conformance
