// What an op takes and gives: its operands, its attributes, and the rule for its shapes.
#pragma once

#include "stridecheck/core/attributes.hpp"

namespace stridecheck {

struct Call;
struct OperandPattern;
struct ShapePattern;

/// Ops of one family share a shape rule, a way to draw and shrink cases, and a kernel's outline.
enum class Family : std::uint8_t {
  binary,
  scalar,
  fused,
  unary,
  copy,
  cast,
  fill,
  permute,
  reshape,
  tile,
  cat,
  reduction,
  softmax,
  norm,
  product,
  scaled_product,
  attention,
  rotation,
  gated,
  residual_norm,
  loss,
  selection,
  quantization,
  gather,
  scatter,
  pattern,  ///< Its shapes are written with symbols, and its results come from a function.
};

struct Traits {
  bool elementwise = false;   ///< Each output element depends only on the input elements at its position.
  bool accumulates = false;   ///< It combines many elements into each result.
  bool has_rows = false;      ///< Those are the rows of its first input, as RowAxes gives them.
  bool multiplies = false;    ///< Its first two inputs are the factors of a matrix product.
  bool takes_logits = false;  ///< Its largest values decide, and minus infinity is an ordinary input.
  /// What one output may be depends on what the kernel gave for another.
  bool is_judged_jointly = false;
  /// Its bound is measured, by many runs of its reference, and not derived.
  bool empirical = false;
};

constexpr Traits traits_of(Family family) {
  switch (family) {
    case Family::binary:
    case Family::scalar:
    case Family::fused:
    case Family::unary:
    case Family::copy:
    case Family::cast:
    case Family::gated:
    case Family::fill: return {.elementwise = true};
    case Family::permute:
    case Family::reshape:
    case Family::tile:
    case Family::cat:
    case Family::rotation:
    case Family::gather: break;
    case Family::reduction:
    case Family::norm:
    case Family::residual_norm: return {.accumulates = true, .has_rows = true};
    case Family::softmax:
    case Family::loss: return {.accumulates = true, .has_rows = true, .takes_logits = true};
    case Family::selection:
      return {.accumulates = true, .has_rows = true, .takes_logits = true, .is_judged_jointly = true};
    case Family::quantization: return {.accumulates = true, .has_rows = true, .is_judged_jointly = true};
    case Family::product:
    case Family::scaled_product: return {.accumulates = true, .multiplies = true};
    case Family::attention: return {.accumulates = true, .takes_logits = true};
    case Family::scatter: return {.accumulates = true};
    case Family::pattern: return {.empirical = true};
  }
  return {};
}

/// All the lists of a call have one length, of 1 or more.
enum class Arity : std::uint8_t { one, optional, many };

enum class Access : std::uint8_t {
  in,
  scratch,  ///< An input that the kernel may overwrite.
  out,
  inout,  ///< An output that is read first.
};

enum class Role : std::uint8_t {
  data,       ///< Conditions on shapes are about it.
  parameter,  ///< Its shape is of another kind than the data's.
  index,      ///< Some values of its dtype are not valid.
  mask,
};

/// Where an operand's dtype comes from.
enum class TypeOf : std::uint8_t {
  first,  ///< Of the call's Typing, as is the next.
  second,
  target,  ///< The attribute `to`.
  fixed,
};

struct OperandSpec {
  std::string_view name;
  Arity arity = Arity::one;
  Access access = Access::in;
  Role role = Role::data;
  TypeOf type = TypeOf::first;
  DType fixed_dtype = DType::f32;
  DTypes other_dtypes = {};                 ///< It may have one of these instead, in any typing.
  bool is_distinct = false;                 ///< No value occurs twice in it.
  bool is_given = false;                    ///< The oracle fills it.
  std::string_view over = {};               ///< The input whose very memory this output may be given.
  const OperandPattern* pattern = nullptr;  ///< Null where the family has a rule of its own.

  constexpr bool is_output() const { return access == Access::out || access == Access::inout; }
  /// Whether no two of its elements may lie at one address.
  constexpr bool needs_own_elements() const { return access != Access::in || is_distinct || is_given; }
};

struct Signature {
  Family family;
  /// A case's data is keyed by an operand's position among those present, so only ever append.
  std::span<const OperandSpec> inputs;
  std::span<const OperandSpec> outputs;
  std::span<const AttributeSpec> attributes;
  /// Refuses operands and attributes that do not fit together. It reads no operand of Access::out.
  Dims (*output_shape)(const Call&, std::size_t output);
  /// `out` may be any shape that the inputs broadcast to.
  bool broadcasts_to_out = false;
  Index default_axis = -1;
  const ShapePattern* pattern = nullptr;
  std::size_t typed_operand = 0;  ///< One that is never absent, and whose dtype is the call's.
  Traits traits = traits_of(family);
  bool has_fixed_dtype = false;  ///< In some operand.
  bool has_plain_typing = true;  ///< The second dtype may be the first.
  DTypes targets = {};           ///< What the attribute `to` may be.

  /// Inputs, then outputs.
  constexpr std::size_t operand_count() const { return inputs.size() + outputs.size(); }
  constexpr const OperandSpec& operand(std::size_t i) const {
    return i < inputs.size() ? inputs[i] : outputs[i - inputs.size()];
  }
  std::vector<const OperandSpec*> operands() const {
    std::vector<const OperandSpec*> all;
    for (std::size_t i = 0; i < operand_count(); ++i) all.push_back(&operand(i));
    return all;
  }
  constexpr const OperandSpec* find_operand(std::string_view name) const {
    for (std::size_t i = 0; i < operand_count(); ++i) {
      if (operand(i).name == name) return &operand(i);
    }
    return nullptr;
  }
  constexpr const AttributeSpec* find_attribute(std::string_view name) const {
    const auto found = std::ranges::find(attributes, name, &AttributeSpec::name);
    return found == attributes.end() ? nullptr : &*found;
  }
};

}  // namespace stridecheck
