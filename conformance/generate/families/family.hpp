// What the generator and the shrinker know of one family of ops. Each has a file beside this one.
#pragma once

#include <numeric>

#include "stridecheck/conformance/generate/dimensions.hpp"
#include "stridecheck/conformance/generate/outline.hpp"

namespace stridecheck::conformance {

/// A call that is being drawn.
struct Draft {
  Step step;
  Typing typing;
  Dims shape;
  const DraftOptions& options;
  Random& random;

  /// A dense operand.
  void add(std::string_view name, const Dims& of_shape) {
    const OperandSpec& spec = *step.op->signature->find_operand(name);
    Operand& added = step.add(spec, typing, of_shape);
    for (const DType other : spec.other_dtypes.members()) {
      if (!spec.is_output() && random.one_in(2)) added.dtype = other;
    }
  }

  /// Gives the attributes what a scenario or a backend asks for, since shapes may follow from them.
  void pin_attributes() {
    if (options.pin_attributes) options.pin_attributes(step.attributes);
  }
  int variant(Index count) {
    return options.variant ? static_cast<int>(*options.variant % count) : random.below(count);
  }
  /// The same axis, counted from either end.
  Index spelled(Index axis) { return random.one_in(3) ? axis - shape.size() : axis; }
  bool keeps(const OperandSpec& spec) {
    return spec.arity != Arity::optional || options.every_input || !random.one_in(3);
  }
  /// Of those inputs that are optional, some.
  void add_optional_inputs(const Dims& of_shape) {
    for (const OperandSpec& input : step.op->signature->inputs) {
      if (input.arity == Arity::optional && keeps(input)) step.add(input, typing, of_shape);
    }
  }
};

/// Collects the dimensions of a step.
struct Dimensions {
  int rank(std::size_t operand) const { return step.operand(operand).shape.size(); }
  /// The first output's position among the operands.
  std::size_t out() const { return step.inputs.size(); }
  void begin(Index extent, std::string name = "") { all.push_back({std::move(name), extent}); }
  /// The last dimension is this axis too, if the operand has it.
  void use(std::size_t operand, int axis) {
    if (axis < 0 || axis >= rank(operand)) return;
    all.back().uses.push_back(
        {operand, axis, step.operand(operand).shape[axis] == 1 && all.back().extent != 1});
  }

  const Step& step;
  std::vector<Dimension> all = {};
};

/// Gives each axis of a dimension this extent, but for outputs that follow from the inputs.
bool resize_axes(Step& step, const Dimension& dimension, Index extent);

inline void set_last_extent(Operand& operand, Index extent) {
  Dims shape = operand.shape;
  shape.back() = extent;
  change_shape(operand, shape);
}

/// The last axis makes the columns, and all the others the rows.
inline std::vector<std::string> rows_and_columns(const Op& /*op*/) {
  return {"the row count", "the last dimension"};
}
inline std::vector<Level> no_forms(const Op& /*op*/) { return {}; }
inline int one_variant(const Op& /*op*/, DType /*dtype*/) { return 1; }
Outline matrix_outline(const Dims& shape, int form);
Dims matrix_shape(const Outline& outline, int least_rank, Random& random);

struct Scenarios;

struct FamilyRules {
  OutlineRules outline;
  /// Sets the attributes, and adds at least the operands that are read.
  void (*draw)(Draft& draft);
  void (*link)(Dimensions& dimensions);
  int (*variant_count)(const Op& op, DType dtype);
  /// False where it cannot be done.
  bool (*resize)(Step& step, const Dimension& dimension, Index extent) = resize_axes;
  /// Mends attributes that must agree with the shapes.
  void (*refit)(Step& step) = [](Step&) {};
  /// The names that its dimensions have in a backend's conditions.
  std::span<const std::string_view> names = {};
  /// Those that only this family needs.
  void (*add_scenarios)(Scenarios& scenarios) = [](Scenarios&) {};
};

void add_attention_scenarios(Scenarios& scenarios);

extern const FamilyRules elementwise_rules;
extern const FamilyRules layout_rules;
extern const FamilyRules row_rules;
extern const FamilyRules product_rules;
extern const FamilyRules scaled_product_rules;
extern const FamilyRules attention_rules;
extern const FamilyRules rotation_rules;
extern const FamilyRules residual_norm_rules;
extern const FamilyRules loss_rules;
extern const FamilyRules selection_rules;
extern const FamilyRules quantization_rules;
extern const FamilyRules indexing_rules;
extern const FamilyRules pattern_rules;

inline const FamilyRules& rules_of(const Op& op) {
  switch (op.family()) {
    case Family::binary:
    case Family::scalar:
    case Family::fused:
    case Family::unary:
    case Family::copy:
    case Family::cast:
    case Family::gated:
    case Family::fill: return elementwise_rules;
    case Family::permute:
    case Family::reshape:
    case Family::tile:
    case Family::cat: return layout_rules;
    case Family::reduction:
    case Family::softmax:
    case Family::norm: return row_rules;
    case Family::product: return product_rules;
    case Family::scaled_product: return scaled_product_rules;
    case Family::attention: return attention_rules;
    case Family::rotation: return rotation_rules;
    case Family::residual_norm: return residual_norm_rules;
    case Family::loss: return loss_rules;
    case Family::selection: return selection_rules;
    case Family::quantization: return quantization_rules;
    case Family::gather:
    case Family::scatter: return indexing_rules;
    case Family::pattern: break;
  }
  return pattern_rules;
}

}  // namespace stridecheck::conformance
