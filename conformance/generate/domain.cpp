#include "stridecheck/conformance/generate/domain.hpp"

#include "stridecheck/conformance/generate/shapes.hpp"
#include "stridecheck/core/case_line.hpp"
#include "stridecheck/core/pattern/solver.hpp"
#include "stridecheck/core/work.hpp"

namespace stridecheck::conformance {
namespace {

using Subject = Condition::Subject;
using About = Condition::About;

/// Rounding every extent up must not make a case that takes seconds to check.
constexpr double most_operations = 0x1p26;
constexpr double most_bytes = 0x1p25;
constexpr Index largest_extent = Index{1} << 24;
constexpr int drafts_per_rank = 4;

/// The extents nearest to `extent` that could meet a condition.
std::vector<Index> candidates(const Condition& condition, Index extent) {
  std::vector<Index> all;
  for (const Index value : condition.values) {
    const Index below = condition.modulus == 0 ? value - 1 : round_down(extent, condition.modulus) + value;
    all.insert(all.end(), {below, condition.modulus == 0 ? value : extent + 1,
                           below + (condition.modulus == 0 ? 2 : condition.modulus)});
  }
  return all;
}

bool pins(const Condition& condition) {
  return condition.subject == Subject::attribute && condition.comparison == Comparison::equal;
}

/// To one of the condition's values.
void pin(Attributes& attributes, const Condition& condition, std::uint64_t choice) {
  condition.attribute->copy(condition.pinned[choice % condition.pinned.size()], attributes);
}

void give_other_dtype(Operand& operand, const Step& step) {
  const DType usual = operand_dtype(*operand.spec, step.typing(), step.attributes);
  for (const DType other : operand.spec->other_dtypes.members())
    operand.dtype = operand.dtype == usual ? other : usual;
}

}  // namespace

Domain::Domain(const Op& op, std::string_view text) {
  Scanner in(text);
  try {
    while (!in.at_end()) {
      if (in.accept(',')) continue;
      conditions_.push_back(Condition::read(in, op));
      if (conditions_.back().subject == Subject::dimensions)
        relations_.push_back(conditions_.back().relation);
      text_ += (text_.empty() ? "" : ", ") + conditions_.back().text;
      if (!in.at_end() && in.peek() != ',') in.fail("','");
    }
  } catch (const InputError& error) {
    refuse("{}: in the conditions '{}': {}", op.name, text, error.what());
  }
}

const Condition* Domain::broken_by(const Case& steps) const {
  for (const Condition& condition : conditions_) {
    if (!std::ranges::all_of(steps, [&](const Step& step) { return condition.holds(step); })) {
      return &condition;
    }
  }
  return nullptr;
}

Index Domain::faults_of_form(const Step& step) const {
  return std::ranges::count_if(conditions_, [&](const Condition& condition) {
    return (condition.about() == About::form || condition.about() == About::extents) &&
           !condition.holds(step);
  });
}

DraftOptions Domain::within(DraftOptions options, int rank) const {
  for (const Condition& condition : conditions_) {
    if (condition.subject == Subject::present) options.every_input = true;
    if (condition.subject == Subject::same_shape) options.broadcast = false;
    // The shapes of a norm's weight, and of cat's inputs, follow from the axis.
    if (!pins(condition) || condition.attribute->place != attribute::axis.place) continue;
    const Index axis = condition.pinned.front().axis;
    if (axis >= -rank && axis < rank) options.along = options.variant = from_front(axis, rank);
  }
  return options;
}

std::optional<Step> Domain::with_attributes(Step step) const {
  for (const Condition& condition : conditions_) {
    if (condition.holds(step)) continue;
    if (condition.subject == Subject::absent) {
      step.remove(condition.operand);
    } else if (pins(condition)) {
      pin(step.attributes, condition, step.seed);
      if (step.op->family() == Family::reshape) {
        step.outputs[0] = dense_operand(*step.outputs[0].spec, step.dtype, step.attributes.shape);
      }
    } else if (condition.subject == Subject::dtype) {
      for (std::size_t i = 0; i < step.operand_count(); ++i) {
        if (!condition.holds(step, i)) give_other_dtype(step.operand(i), step);
      }
    } else if (condition.subject == Subject::finite) {
      step.data = Data::normal;
    }
  }
  return refitted(std::move(step));
}

/// Judged by those conditions alone that this dimension can mend. If `is_alone`, without those that tie it to
/// another.
bool Domain::allows(const Step& step, const Dimension& dimension, Index extent, bool is_alone) const {
  return std::ranges::all_of(conditions_, [&](const Condition& condition) {
    if (condition.subject == Subject::dimensions) {
      bool names_it = false;
      bool names_another = false;
      condition.relation.for_each_part([&](const Expression& part) {
        if (!part.name().empty()) (part.name() == dimension.name ? names_it : names_another) = true;
      });
      if (!names_it || (is_alone && names_another)) return true;
      Binding binding = bind_dimensions(step);
      binding.symbols[dimension.name] = extent;
      return condition.relation.holds(binding);
    }
    return std::ranges::all_of(dimension.uses, [&](const Dimension::Use& use) {
      const Dims& shape = step.operand(use.operand).shape;
      if (use.repeats || !condition.concerns(step, use.operand)) return true;
      const Index factor = dimension.extent == 0 ? 1 : shape[use.axis] / dimension.extent;
      if (condition.subject == Subject::shape && from_front(condition.axis, shape.size()) == use.axis) {
        return condition.allows(factor * extent);
      }
      // Either of these can be met by the last axis.
      const bool by_last = condition.subject == Subject::size ||
                           (condition.subject == Subject::outer_stride && shape.size() > 1);
      return !by_last || condition.modulus == 0 || use.axis + 1 != shape.size() ||
             condition.allows(factor * extent);
    });
  });
}

std::optional<Step> Domain::with_extents(Step step) const {
  // A dimension that had to break a relation leaves the others to follow it, in a further round.
  std::size_t rounds = 1;
  for (std::size_t i = 0;; ++i) {
    const std::vector<Dimension> dimensions = dimensions_of(step);
    if (i >= rounds * dimensions.size()) return step;
    const Dimension& dimension = dimensions[i % dimensions.size()];
    // An empty case would only turn into an ordinary one.
    if (dimension.extent == 0 || allows(step, dimension, dimension.extent, false)) continue;
    std::vector<Index> extents;
    extents.push_back(dimension.extent);
    if (!relations_.empty()) {
      std::ranges::copy(values_to_try(dimension.extent, relations_, bind_dimensions(step)),
                        std::back_inserter(extents));
    }
    for (int pass = 0; pass < 2; ++pass) {
      for (const Condition& condition : conditions_) {
        if (condition.about() == About::form) continue;
        for (std::size_t from = std::min<std::size_t>(extents.size(), 32); from-- > 0;) {
          if (std::abs(extents[from]) > largest_extent) continue;
          for (const Index extent : candidates(condition, extents[from])) extents.push_back(extent);
        }
      }
    }
    std::erase_if(extents, [&](Index extent) { return extent < 1 || extent > largest_extent; });
    std::ranges::stable_sort(extents, {}, [&](Index extent) { return std::abs(extent - dimension.extent); });
    std::optional<Step> changed;
    for (const bool is_alone : {false, true}) {
      if (is_alone && !changed) rounds = std::min<std::size_t>(rounds + 1, 3);
      for (auto next = extents.begin(); next != extents.end() && !changed; ++next) {
        if (allows(step, dimension, *next, is_alone)) changed = resized(step, dimension, *next);
      }
    }
    if (!changed) return std::nullopt;
    step = std::move(*changed);
  }
}

void Domain::steer(DraftOptions& options, Random& random) const {
  options.relations = relations_;
  options.pin_attributes = [this, &random, before = options.pin_attributes](Attributes& attributes) {
    if (before) before(attributes);
    for (const Condition& condition : conditions_) {
      if (!pins(condition)) continue;
      const auto is_it = [&](const Attributes& value) {
        return attribute_text(value, *condition.attribute) ==
               attribute_text(attributes, *condition.attribute);
      };
      if (std::ranges::none_of(condition.pinned, is_it)) pin(attributes, condition, random.next());
    }
  };
}

std::optional<Step> Domain::moved_inside(Step step) const {
  if (std::ranges::all_of(conditions_, [&](const Condition& condition) { return condition.holds(step); }))
    return step;
  std::optional<Step> moved = with_attributes(std::move(step));
  return moved ? with_extents(std::move(*moved)) : std::nullopt;
}

std::optional<Step> Domain::cut_to_size(Step step) const {
  const auto is_exceeded = [&](const Condition& condition) {
    const bool is_limit =
        condition.comparison == Comparison::below || condition.comparison == Comparison::at_most;
    return condition.subject == Subject::size && condition.modulus == 0 && is_limit && !condition.holds(step);
  };
  while (std::ranges::any_of(conditions_, is_exceeded)) {
    const std::vector<Dimension> dimensions = dimensions_of(step);
    const auto longest = std::ranges::max_element(dimensions, {}, &Dimension::extent);
    if (longest == dimensions.end() || longest->extent < 2) return std::nullopt;
    std::optional<Step> smaller = resized(step, *longest, longest->extent / 2);
    if (!smaller) return std::nullopt;
    step = std::move(*smaller);
  }
  return step;
}

Step Domain::draft(const Op& op, Typing typing, const Dims& shape, DraftOptions options,
                   Random& random) const {
  steer(options, random);
  Step closest = conformance::draft(op, typing, shape, options, random);
  if (broken_by({closest}) == nullptr) return closest;
  const double drawn = element_operations(*BoundCall(closest));
  // A case that is meant to be long must stay so beside the width that a kernel needs.
  const double allowed_operations =
      std::max({most_operations, drawn, std::min(10 * drawn, 8 * most_operations)});
  // A draft of a long list is costly, and one is much like another.
  const int drafts = closest.inputs.size() > 64 ? 1 : drafts_per_rank;
  for (int distance = 0; distance <= 2 * max_rank; ++distance) {
    const int rank = shape.size() + (distance % 2 == 0 ? distance / 2 : -(distance + 1) / 2);
    if (rank < 0 || rank > max_rank || (rank == 0 && volume(shape) > 1)) continue;
    DraftOptions wanted = options;
    if (options.along) wanted.along = std::max(*options.along + rank - shape.size(), 0);
    if (op.family() != Family::binary) wanted = within(wanted, rank);
    for (int turn = 0; turn < drafts; ++turn) {
      wanted.broadcast &= turn + 1 < drafts;
      std::optional<Step> step =
          moved_inside(conformance::draft(op, typing, shapes::with_rank(shape, rank), wanted, random));
      if (!step) continue;
      const BoundCall call(*step);
      if (element_operations(*call) > allowed_operations || moved_bytes(*call) > most_bytes) continue;
      if (faults_of_form(*step) == 0) return std::move(*step);
      if (faults_of_form(*step) < faults_of_form(closest)) closest = std::move(*step);
    }
  }
  return closest;
}

bool Domain::straighten(Step& step) const {
  bool changed = false;
  for (const Condition& condition : conditions_) {
    for (std::size_t i = 0; condition.about() == About::layout && i < step.operand_count(); ++i) {
      if (condition.holds(step, i)) continue;
      Operand& operand = step.operand(i);
      changed = true;
      if (condition.subject == Subject::distinct) {
        operand.storage.clear();
      } else if (condition.subject == Subject::address) {
        operand.offset = 0;
      } else {
        operand.strides = row_major_strides(operand.shape);
      }
    }
  }
  return changed;
}

}  // namespace stridecheck::conformance
