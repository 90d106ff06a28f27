#include "stridecheck/conformance/generate/condition.hpp"

#include <cmath>

#include "stridecheck/core/case_line.hpp"
#include "stridecheck/core/custom_op.hpp"

namespace stridecheck::conformance {
namespace {

using Subject = Condition::Subject;
using Relation = Condition::Relation;

constexpr std::array<std::string_view, 16> subject_names{
    "rank",  "same_shape", "absent",       "present",      "",       "shape",   "size", "",
    "dense", "distinct",   "inner_stride", "outer_stride", "stride", "address", "span", "finite"};

bool is_flag(Subject subject) {
  return subject == Subject::same_shape || subject == Subject::absent || subject == Subject::present ||
         subject == Subject::dense || subject == Subject::distinct || subject == Subject::finite;
}

bool has_operand(const Op& op, std::string_view name) {
  return is_output_name(op, name) || std::ranges::count(op.signature->inputs, name, &InputSpec::name) > 0;
}

bool has_dimension(const Op& op, const std::string& name) {
  if (op.custom == nullptr) {
    return op.family() == Family::product && (name == "m" || name == "n" || name == "k");
  }
  return std::ranges::count(op.custom->symbols(), name) > 0;
}

Relation read_relation(Scanner& in) {
  if (in.accept('<')) return in.accept('=') ? Relation::at_most : Relation::below;
  if (in.accept('>')) return in.accept('=') ? Relation::at_least : Relation::above;
  const bool unequal = in.accept('!');
  if (!(unequal || in.accept('=')) || !in.accept('=')) in.fail("==, !=, <, <=, > or >=");
  return unequal ? Relation::unequal : Relation::equal;
}

void read_subject(Scanner& in, const Op& op, Condition& condition) {
  std::string word(in.word("a condition"));
  if (in.accept('.')) {
    if (!has_operand(op, word)) refuse("{} has no operand {}", op.name, word);
    condition.operand = std::exchange(word, in.word("a property"));
  }
  const auto& attributes = op.signature->attributes;
  const auto* attribute = std::ranges::find(attributes, word, &AttributeSpec::name);
  const auto* named = std::ranges::find(subject_names, word);
  if (condition.operand.empty() && attribute != attributes.end() && in.peek() != '[') {
    condition.subject = Subject::attribute;
    condition.attribute = attribute;
  } else if (named != subject_names.end()) {
    condition.subject = static_cast<Subject>(named - subject_names.begin());
  } else if (condition.operand.empty() && has_dimension(op, word)) {
    condition.subject = Subject::dimension;
    condition.name = word;
  } else {
    std::string known;
    for (const std::string_view name : subject_names) known += name.empty() ? "" : fmt::format(" {}", name);
    refuse("'{}' is no attribute or dimension of {}, nor one of:{}", word, op.name, known);
  }
}

/// An axis may be counted from either end.
std::string plain_text(Attributes attributes, const AttributeSpec& spec, const Step& step) {
  const int rank = step.operand(0).shape.size();
  if (step.op->family() != Family::binary) attributes.axis = from_front(attributes.axis, rank);
  for (Index& axis : attributes.order) axis = from_front(axis, rank);
  if (attributes.axes) {
    for (Index& axis : *attributes.axes) axis = from_front(axis, rank);
    std::ranges::sort(*attributes.axes);
    if (attributes.axes->size() == rank) attributes.axes.reset();
  }
  return attribute_text(attributes, spec);
}

bool is_finite(const Step& step) {
  const bool wild = step.data == Data::bits || step.data == Data::every || step.data == Data::special ||
                    step.data == Data::traps || step.data == Data::masked;
  return !is_float(step.dtype) || (!wild && std::isfinite(step.attributes.value.real()));
}

}  // namespace

bool is_default(const Step& step, const AttributeSpec& spec) {
  return plain_text(step.attributes, spec, step) == plain_text(default_attributes(*step.op), spec, step);
}

Condition Condition::read(Scanner& in, const Op& op) {
  Condition condition;
  const std::size_t start = in.tidy().size();
  read_subject(in, op, condition);
  if (condition.subject == Subject::shape) {
    in.expect('[');
    condition.axis = in.integer();
    in.expect(']');
  }
  if (!is_flag(condition.subject)) {
    in.separate();
    if (condition.subject != Subject::attribute && in.accept('%')) {
      in.separate();
      condition.modulus = in.integer();
      in.separate();
      if (condition.modulus < 1) refuse("the number after % must be positive");
    }
    condition.relation = read_relation(in);
    in.separate();
    if (condition.attribute == nullptr) {
      condition.value = in.integer();
    } else if (condition.attribute->name == "axes" && in.peek() == 'a') {
      if (in.word("all") != "all") in.fail("all");
    } else {
      read_attribute_value(in, condition.pinned, *condition.attribute);
    }
  }
  condition.text = in.tidy().substr(start);
  constexpr Index largest = Index{1} << 60;
  if (condition.modulus > largest || condition.value > largest || condition.value < -largest) {
    refuse("a number must be within 2^60 of 0");
  }
  if (condition.attribute != nullptr && condition.relation > Relation::unequal) {
    refuse("an attribute takes == or != only");
  }
  if (condition.subject == Subject::address && (condition.modulus == 0 || 64 % condition.modulus != 0)) {
    refuse("address needs % and a power of two up to 64");
  }
  if ((condition.subject == Subject::absent || condition.subject == Subject::present) &&
      condition.operand.empty()) {
    refuse("{} needs an operand, as in bias.{}", condition.text, condition.text);
  }
  return condition;
}

bool Condition::allows(Index number) const {
  if (modulus != 0) number %= modulus;
  switch (relation) {
    case Relation::equal: return number == value;
    case Relation::unequal: return number != value;
    case Relation::at_most: return number <= value;
    case Relation::below: return number < value;
    case Relation::at_least: return number >= value;
    default: return number > value;
  }
}

bool Condition::concerns(const Step& step, std::size_t operand_number) const {
  const std::string_view own = step.operand(operand_number).name;
  if (!operand.empty()) return own == operand;
  if (is_about_layout() || subject == Subject::absent) return true;
  // Shapes are asked of the operands that are alike, and not of a weight or of a reduced output.
  if (step.op->custom != nullptr) return operand_number == 0;
  if (own == "out") return subject == Subject::rank || step.op->signature->broadcasts_to_out;
  return own != "weight" && own != "bias";
}

bool Condition::holds(const Step& step, std::size_t operand_number) const {
  if (!concerns(step, operand_number)) return true;
  const Operand& of = step.operand(operand_number);
  const int rank = of.shape.size();
  const auto allowed = [this](Index number) { return allows(number); };
  switch (subject) {
    case Subject::rank: return allows(rank);
    case Subject::same_shape: return of.shape == step.operand(0).shape;
    case Subject::absent: return false;
    case Subject::shape: return axis >= -rank && axis < rank && allows(of.shape[from_front(axis, rank)]);
    case Subject::size: return allows(volume(of.shape));
    case Subject::dense: return is_dense(of);
    case Subject::distinct: return !shares_storage(step, operand_number);
    case Subject::inner_stride: return rank == 0 || allows(of.strides.back());
    case Subject::outer_stride:
      return rank == 0 || std::all_of(of.strides.begin(), of.strides.end() - 1, allowed);
    case Subject::stride: return std::ranges::all_of(of.strides, allowed);
    case Subject::address: return allows((of.offset - of.reach().first) * bytes_of(of.dtype));
    case Subject::span: return allows(of.reach().size());
    default: return true;
  }
}

bool Condition::holds(const Step& step) const {
  if (subject == Subject::finite) return is_finite(step);
  if (subject == Subject::present) return std::ranges::count(step.inputs, operand, &Operand::name) > 0;
  if (subject == Subject::attribute) {
    return (plain_text(step.attributes, *attribute, step) == plain_text(pinned, *attribute, step)) ==
           (relation == Relation::equal);
  }
  if (subject == Subject::dimension) {
    const std::vector<Dimension> dimensions = dimensions_of(step);
    const auto found = std::ranges::find(dimensions, name, &Dimension::name);
    // A vector has one row, or one column.
    return allows(found == dimensions.end() ? 1 : found->extent);
  }
  for (std::size_t i = 0; i < step.operand_count(); ++i) {
    if (!holds(step, i)) return false;
  }
  return true;
}

}  // namespace stridecheck::conformance
