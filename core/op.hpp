// An op, whether it is a row of op_table.hpp or comes from a definition.
#pragma once

#include "stridecheck/core/signature.hpp"

namespace stridecheck {

struct Definition;

struct Op {
  OpId id;  ///< Past the table's rows for an op that is not in it.
  std::string_view name;
  const Signature* signature;
  DTypes dtypes;
  int flops;  ///< For each element, or each term of a product. A function such as exp counts as one.
  /// Set where this op is a fixed instance of others: out = outer(out, inner(inputs)).
  std::optional<OpId> inner = std::nullopt;
  std::optional<OpId> outer = std::nullopt;
  std::span<const Typing> mixed_typings = {};
  const Definition* definition = nullptr;  ///< Null for a row of the table.

  constexpr Family family() const { return signature->family; }
  constexpr bool takes(DType dtype) const { return dtypes.has(dtype); }
  constexpr bool takes(Typing typing) const {
    return typing.is_mixed() ? std::ranges::count(mixed_typings, typing) > 0
                             : signature->has_plain_typing && takes(typing.first);
  }
  /// The one that a case line means unless it gives an operand another dtype.
  constexpr Typing usual_typing(DType first) const {
    const auto found = std::ranges::find(mixed_typings, first, &Typing::first);
    return signature->has_plain_typing || found == mixed_typings.end() ? first : *found;
  }

  /// The second dtypes that a backend's kernels for this typing have. A cast has one for each target.
  constexpr DTypes kernel_seconds(Typing typing) const {
    return signature->targets != DTypes{} ? signature->targets : DTypes{typing.second};
  }

  constexpr bool has(const AttributeSpec& attribute) const {
    return std::ranges::find(signature->attributes, attribute.place, &AttributeSpec::place) !=
           signature->attributes.end();
  }

  /// Each dtype's plain typing, followed by its mixed ones.
  std::vector<Typing> typings() const {
    std::vector<Typing> all;
    for (const DType dtype : dtypes.members()) {
      if (signature->has_plain_typing) all.emplace_back(dtype);
      for (const Typing mixed : mixed_typings) {
        if (mixed.first == dtype) all.push_back(mixed);
      }
    }
    return all;
  }
};

constexpr bool is_elementwise(const Op& op) { return op.signature->traits.elementwise; }
constexpr bool accumulates(const Op& op) { return op.signature->traits.accumulates; }
constexpr bool has_rows(const Op& op) { return op.signature->traits.has_rows; }
constexpr bool multiplies(const Op& op) { return op.signature->traits.multiplies; }
constexpr bool takes_logits(const Op& op) { return op.signature->traits.takes_logits; }
constexpr bool has_empirical_bound(const Op& op) { return op.signature->traits.empirical; }

/// Whether the inputs of an elementwise op may differ in shape.
constexpr bool broadcasts(const Op& op) {
  return op.family() == Family::binary || (op.signature->broadcasts_to_out && !op.signature->inputs.empty());
}

constexpr bool has_list(const Op& op) {
  const auto is_list = [](const OperandSpec& spec) { return spec.arity == Arity::many; };
  return std::ranges::any_of(op.signature->inputs, is_list) ||
         std::ranges::any_of(op.signature->outputs, is_list);
}

inline Attributes default_attributes(const Op& op) {
  Attributes attributes;
  attributes.axis = op.signature->default_axis;
  for (const AttributeSpec& spec : op.signature->attributes) {
    if (!spec.values.empty()) attributes.others.push_back(spec.values.front());
  }
  return attributes;
}

constexpr DType operand_dtype(const OperandSpec& operand, Typing typing, const Attributes& attributes) {
  switch (operand.type) {
    case TypeOf::first: break;
    case TypeOf::second: return typing.second;
    case TypeOf::target: return attributes.to;
    case TypeOf::fixed: return operand.fixed_dtype;
  }
  return typing.first;
}

}  // namespace stridecheck
