#include "stridecheck/conformance/generate/domain.hpp"

#include "stridecheck/conformance/generate/shapes.hpp"
#include "stridecheck/core/work.hpp"

namespace stridecheck::conformance {
namespace {

using Subject = Condition::Subject;

/// Rounding every extent up must not make a case that takes seconds to check.
constexpr double most_operations = 0x1p26;
constexpr double most_bytes = 0x1p25;
constexpr Index largest_extent = Index{1} << 24;
constexpr int drafts_per_rank = 4;

/// The extents nearest to `extent` that could meet a condition.
std::array<Index, 3> candidates(const Condition& condition, Index extent) {
  if (condition.modulus == 0) return {condition.value, condition.value - 1, condition.value + 1};
  const Index below = round_down(extent, condition.modulus) + condition.value;
  return {below + (below < extent ? condition.modulus : 0), below, extent + 1};
}

}  // namespace

Domain::Domain(const Op& op, std::string_view text) {
  Scanner in(text);
  try {
    while (!in.at_end()) {
      if (in.accept(',')) continue;
      conditions_.push_back(Condition::read(in, op));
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
    return condition.subject <= Subject::dimension && !condition.holds(step);
  });
}

Wishes Domain::within(Wishes wishes, int rank) const {
  for (const Condition& condition : conditions_) {
    if (condition.subject == Subject::present) wishes.every_input = true;
    if (condition.subject == Subject::same_shape) wishes.broadcast = false;
    // The shapes of a norm's weight, and of cat's inputs, follow from the axis.
    const bool pins_axis = condition.attribute != nullptr && condition.attribute->name == "axis" &&
                           condition.relation == Condition::Relation::equal;
    const Index axis = condition.pinned.axis;
    if (pins_axis && axis >= -rank && axis < rank) wishes.along = wishes.variant = from_front(axis, rank);
  }
  return wishes;
}

std::optional<Step> Domain::with_attributes(Step step) const {
  for (const Condition& condition : conditions_) {
    if (condition.holds(step)) continue;
    if (condition.subject == Subject::absent) {
      std::erase_if(step.inputs, [&](const Operand& input) { return input.name == condition.operand; });
    } else if (condition.subject == Subject::attribute && condition.relation == Condition::Relation::equal) {
      std::visit([&](auto field) { step.attributes.*field = condition.pinned.*field; },
                 condition.attribute->field);
      if (step.op->family() == Family::reshape) {
        step.outputs[0] = dense_operand("out", step.dtype, step.attributes.shape);
      }
    } else if (condition.subject == Subject::finite) {
      step.data = Data::normal;
    }
  }
  return refitted(std::move(step));
}

/// Judged by those conditions alone that this dimension can mend.
bool Domain::allows(const Step& step, const Dimension& dimension, Index extent) const {
  return std::ranges::all_of(conditions_, [&](const Condition& condition) {
    if (condition.subject == Subject::dimension) {
      return condition.name != dimension.name || condition.allows(extent);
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
  for (std::size_t i = 0;; ++i) {
    const std::vector<Dimension> dimensions = dimensions_of(step);
    if (i >= dimensions.size()) return step;
    const Dimension& dimension = dimensions[i];
    // An empty case would only turn into an ordinary one.
    if (dimension.extent == 0 || allows(step, dimension, dimension.extent)) continue;
    std::vector<Index> extents;
    extents.push_back(dimension.extent);
    for (int pass = 0; pass < 2; ++pass) {
      for (const Condition& condition : conditions_) {
        if (condition.subject < Subject::shape || condition.subject == Subject::finite) continue;
        for (std::size_t from = std::min<std::size_t>(extents.size(), 32); from-- > 0;) {
          if (std::abs(extents[from]) > largest_extent) continue;
          for (const Index extent : candidates(condition, extents[from])) extents.push_back(extent);
        }
      }
    }
    std::erase_if(extents, [&](Index extent) {
      return extent < 1 || extent > largest_extent || !allows(step, dimension, extent);
    });
    if (extents.empty()) return std::nullopt;
    const Index nearest =
        std::ranges::min(extents, {}, [&](Index extent) { return std::abs(extent - dimension.extent); });
    std::optional<Step> changed = resized(step, dimension, nearest);
    if (!changed) return std::nullopt;
    step = std::move(*changed);
  }
}

Step Domain::draft(const Op& op, DType dtype, const Dims& shape, Wishes wishes, Random& random) const {
  Step closest = conformance::draft(op, dtype, shape, wishes, random);
  if (broken_by({closest}) == nullptr) return closest;
  const double allowed_operations = std::max(most_operations, element_operations(*BoundCall(closest)));
  // A draft of a long list is costly, and one is much like another.
  const int drafts = closest.inputs.size() > 64 ? 1 : drafts_per_rank;
  for (int distance = 0; distance <= 2 * max_rank; ++distance) {
    const int rank = shape.size() + (distance % 2 == 0 ? distance / 2 : -(distance + 1) / 2);
    if (rank < 0 || rank > max_rank || (rank == 0 && volume(shape) > 1)) continue;
    Wishes wanted = wishes;
    if (wishes.along) wanted.along = std::max(*wishes.along + rank - shape.size(), 0);
    if (op.family() != Family::binary) wanted = within(wanted, rank);
    for (int turn = 0; turn < drafts; ++turn) {
      wanted.broadcast &= turn + 1 < drafts;
      std::optional<Step> step =
          with_attributes(conformance::draft(op, dtype, shapes::with_rank(shape, rank), wanted, random));
      if (step) step = with_extents(std::move(*step));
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
    for (std::size_t i = 0; condition.is_about_layout() && i < step.operand_count(); ++i) {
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
