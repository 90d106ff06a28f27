// add_rms_norm, cross_entropy and quantize, whose rows are the last axis of x.
#include "stridecheck/conformance/generate/families/family.hpp"
#include "stridecheck/conformance/generate/scenario.hpp"
#include "stridecheck/conformance/generate/shapes.hpp"

namespace stridecheck::conformance {
namespace {

constexpr std::array<std::string_view, 1> width_dimension{"d"};
constexpr std::array<std::string_view, 2> loss_dimensions{"n", "c"};

Step draw_last_axis_outline(const Op& op, Typing typing, const Outline& outline, const DraftOptions& options,
                            Random& random) {
  return draft(op, typing, matrix_shape(outline, 1, random), options, random);
}

constexpr OutlineRules last_axis_outline{
    rows_and_columns, no_forms, [](const Step& step) { return matrix_outline(step.inputs[0].shape, -1); },
    draw_last_axis_outline};

void link_last_axis(Dimensions& d) {
  const int last = d.rank(0) - 1;
  for (int axis = 0; axis <= last; ++axis) {
    d.begin(d.step.inputs[0].shape[axis], axis == last ? "d" : "");
    for (std::size_t i = 0; i < d.step.operand_count(); ++i) {
      const Operand& operand = d.step.operand(i);
      if (axis < last || operand.shape.back() == d.all.back().extent) d.use(i, axis - d.rank(0) + d.rank(i));
    }
  }
}

void draw_add_rms_norm(Draft& d) {
  if (d.shape.empty()) d.shape.push_back(1);
  d.step.attributes.eps = d.random.pick({1e-5, 1e-5, 1e-6, 0.1});
  if (d.random.one_in(4)) d.step.attributes.weight_offset = d.random.pick({1.0, 1.0, -0.3});
  d.add("x", d.shape);
  d.add("residual", d.shape);
  d.add_optional_inputs({d.shape.back()});
}

/// Serving libraries write both outputs over the inputs.
void add_both_in_place(Scenarios& scenarios) {
  for (const Dims& shape : {Dims{5, 77}, {3, 1024}, {2, 9001}}) {
    scenarios.add(FaultClass::aliasing, [=](Drawing& s) {
      Step step = s.draft(shape);
      for (const std::size_t i : {0, 1})
        step.inputs[i].storage = step.outputs[i].storage = fmt::format("m{}", i);
      return Case{step};
    });
  }
}

void draw_cross_entropy(Draft& d) {
  Dims shape = shapes::with_rank(d.shape, 2);
  if (shape[1] == 0) shape[0] = 0;
  if (d.random.one_in(3)) d.step.attributes.ignore_index = d.random.pick<Index>({0, 1, -1});
  if (d.random.one_in(3)) d.step.attributes.smoothing = d.random.pick({0.1, 0.1, 0.5, 1.0});
  d.add("x", shape);
  d.add("target", {shape[0]});
}

void link_cross_entropy(Dimensions& d) {
  d.begin(d.step.inputs[0].shape[0], "n");
  for (std::size_t i = 0; i <= d.out(); ++i) d.use(i, 0);
  d.begin(d.step.inputs[0].shape[1], "c");
  d.use(0, 1);
}

void add_vocabularies(Scenarios& scenarios) {
  for (const Data data : {Data::edges, Data::edges, Data::duplicates})
    scenarios.add_data(FaultClass::index_map, data, {33, 70});
  for (const Index classes : {32'000, 50'257, 128'256}) {
    for (const Data data : {Data::edges, Data::peak})
      scenarios.add_data(FaultClass::caps, data, {3, classes});
  }
}

int count_targets(const Op& op, DType /*dtype*/) { return op.signature->targets.members().size(); }

void draw_quantize(Draft& d) {
  if (d.shape.empty()) d.shape.push_back(1);
  Attributes& attributes = d.step.attributes;
  attributes.to = dtypes::quantized.members()[d.variant(count_targets(*d.step.op, d.step.dtype))];
  if (d.random.one_in(2))
    attributes.group = std::gcd(d.shape.back(), d.random.pick<Index>({128, 128, 32, 48, 35}));
  d.pin_attributes();
  if (attributes.group < 1) attributes.group.reset();
  if (attributes.group) d.shape.back() = round_up(d.shape.back(), *attributes.group);
  d.add("x", d.shape);
}

bool resize_quantize(Step& step, const Dimension& dimension, Index extent) {
  if (std::optional<Index>& group = step.attributes.group; group && dimension.name == "d")
    group = std::gcd(*group, extent);
  return resize_axes(step, dimension, extent);
}

/// A row grows to whole groups, unless that would more than double it.
void refit_groups(Step& step) {
  std::optional<Index>& group = step.attributes.group;
  if (!group || *group < 1 || step.inputs[0].shape.empty()) return;
  const Index width = step.inputs[0].shape.back();
  if (width > 0 && 2 * width < *group) group.reset();
  if (group) set_last_extent(step.inputs[0], round_up(width, *group));
}

void add_quantize_scenarios(Scenarios& scenarios) {
  for (int target = 0; target < count_targets(scenarios.op, scenarios.dtype); ++target) {
    for (const std::optional<Index> group : {std::optional<Index>{}, {128}, {32}}) {
      const DraftOptions options{.variant = target,
                                 .pin_attributes = [=](Attributes& attributes) { attributes.group = group; }};
      // Constant rows include zeros. Whole numbers meet ties.
      for (const Data data : {Data::constant, Data::probe, Data::scaled, Data::range}) {
        scenarios.add_data(FaultClass::range, data, {24, 384}, options);
      }
      scenarios.add_data(FaultClass::index_map, Data::normal, {2, 5, 1024}, options);
      for (const Index length : {1031, 14'343}) {
        if (!group) scenarios.add_data(FaultClass::tail, Data::peak, {24, length}, options);
      }
    }
  }
}

}  // namespace

const FamilyRules residual_norm_rules{last_axis_outline, draw_add_rms_norm, link_last_axis,
                                      one_variant,       resize_axes,       [](Step&) {},
                                      width_dimension,   add_both_in_place};
const FamilyRules loss_rules{last_axis_outline, draw_cross_entropy, link_cross_entropy, one_variant,
                             resize_axes,       [](Step&) {},       loss_dimensions,    add_vocabularies};
const FamilyRules quantization_rules{last_axis_outline, draw_quantize,         link_last_axis,
                                     count_targets,     resize_quantize,       refit_groups,
                                     width_dimension,   add_quantize_scenarios};

}  // namespace stridecheck::conformance
