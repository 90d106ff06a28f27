#include "stridecheck/conformance/generate/generator.hpp"

#include "stridecheck/conformance/generate/families/family.hpp"
#include "stridecheck/core/overlap.hpp"
#include "stridecheck/core/pattern/shape_pattern.hpp"

namespace stridecheck::conformance {
namespace {

constexpr int most_attempts = 6;
/// They are mixed in among the scenarios, so that a short run has some.
constexpr int early_covering_cases = 200;

bool is_about_layout(FaultClass fault) {
  using enum FaultClass;
  return std::ranges::count(std::array{output_strides, input_strides, offset, unit_axis, index_map,
                                       zero_stride, negative_stride, aliasing, alignment, index_32},
                            fault) > 0;
}

bool is_awkward(const Step& step) {
  for (std::size_t i = 0; i < step.operand_count(); ++i) {
    const Operand& operand = step.operand(i);
    if (operand.strides != row_major_strides(operand.shape) || operand.offset != 0) return true;
  }
  return false;
}

/// Whether one operand's values would do for the other, as they must where the two overlap.
bool may_overlap(const Step& step, const Operand& a, const Operand& b) {
  const auto is_free = [](const OperandSpec& spec) {
    return spec.pattern == nullptr || !spec.pattern->reals;
  };
  const auto stands_alone = [](const OperandSpec& spec) {
    return spec.access == Access::scratch || spec.role == Role::index || spec.is_given;
  };
  if (stands_alone(*a.spec) || stands_alone(*b.spec)) return false;
  if (!is_read(*step.op, *a.spec, step.attributes) || !is_read(*step.op, *b.spec, step.attributes))
    return true;
  return a.dtype == b.dtype && is_free(*a.spec) && is_free(*b.spec);
}

}  // namespace

void keep_valid(Step& step) {
  for (std::size_t i = 0; i < step.operand_count(); ++i) {
    Operand& operand = step.operand(i);
    if (operand.spec->needs_own_elements() && self_overlap(operand.shape, operand.strides) != Overlap::no) {
      operand.strides = row_major_strides(operand.shape);
    }
    for (std::size_t other = 0; other < i && !operand.storage.empty(); ++other) {
      if (step.operand(other).storage == operand.storage && !may_overlap(step, operand, step.operand(other)))
        operand.storage.clear();
    }
  }
}

Generator::Generator(const Op& op, Typing typing, std::uint64_t seed, const Domain* domain)
    : op_(op),
      typing_(typing.is_mixed() ? typing : op.usual_typing(typing.first)),
      domain_(domain),
      key_(hash(hash(seed, op.name), to_string(typing_))),
      covering_(op, typing_, domain, key_ + 2) {
  Scenarios scenarios(op, typing_);
  add_layout_scenarios(scenarios);
  add_size_scenarios(scenarios);
  add_value_scenarios(scenarios);
  if (has_rows(op) || multiplies(op)) add_accumulation_scenarios(scenarios);
  add_sharing_scenarios(scenarios);
  add_form_scenarios(scenarios);
  add_tile_scenarios(scenarios);
  rules_of(op).add_scenarios(scenarios);
  scenarios.add(FaultClass::combination, nullptr, early_covering_cases);

  // The classes take turns, so that a short run still meets them all.
  Random(key_).shuffle(scenarios.all);
  std::array<std::vector<Scenario>, fault_class_names.size()> by_class;
  for (Scenario& scenario : scenarios.all) {
    by_class[static_cast<int>(scenario.fault)].push_back(std::move(scenario));
  }
  for (std::size_t turn = 0; schedule_.size() < scenarios.all.size(); ++turn) {
    for (std::vector<Scenario>& group : by_class) {
      if (turn >= group.size()) continue;
      schedule_.push_back(std::move(group[turn]));
      if (schedule_.back().fault != FaultClass::combination) brief_size_ = round_size();
    }
  }
  light_size_ = round_size();
  schedule_.resize(schedule_.size() + static_cast<std::size_t>(covering_.round_size() - early_covering_cases),
                   {FaultClass::combination, nullptr});
  Index next = 0;
  for (Scenario& scenario : schedule_) scenario.in_covering = scenario.make ? 0 : next++;
}

Generated Generator::from_covering(Index index) const {
  std::unique_lock lock(mutex_);
  const std::optional<Covering::Entry> entry = covering_.at(index);
  lock.unlock();
  if (!entry) return {{}, FaultClass::combination};
  return {make_case(covering_.space(), entry->recipe).value_or(Case{}), FaultClass::combination, nullptr,
          entry->is_for_pairs ? Generated::Role::pairs : Generated::Role::triples};
}

std::optional<CoverageSummary> Generator::summary_of(const Coverage& met) const {
  const std::scoped_lock lock(mutex_);
  const Coverage* planned = covering_.planned();
  return planned != nullptr ? std::optional(met.against(*planned)) : std::nullopt;
}

Generated Generator::at(Index index) const {
  const Scenario& scenario = schedule_[index % round_size()];
  if (!scenario.make)
    return from_covering(index / round_size() * covering_.round_size() + scenario.in_covering);
  Drawing drawing{op_, typing_, Random(hash(key_ + 1, static_cast<std::uint64_t>(index))), domain_};
  for (int attempt = 1;; ++attempt) {
    Generated made{scenario.make(drawing), scenario.fault};
    std::ranges::for_each(made.steps, keep_valid);
    if (domain_ == nullptr) return made;
    const Condition* first_broken = domain_->broken_by(made.steps);
    if (first_broken == nullptr) return made;
    bool straightened = false;
    for (Step& step : made.steps) straightened |= domain_->straighten(step);
    // With nothing awkward left, it would be counted for a class that it does not test.
    const bool tests_nothing =
        straightened && is_about_layout(made.fault) && std::ranges::none_of(made.steps, is_awkward);
    made.left_out_by = tests_nothing ? first_broken : domain_->broken_by(made.steps);
    if (made.left_out_by == nullptr && (made.fault != FaultClass::aliasing || !straightened)) return made;
    if (made.left_out_by == nullptr) made.left_out_by = first_broken;
    if (attempt == most_attempts) return made;
  }
}

}  // namespace stridecheck::conformance
