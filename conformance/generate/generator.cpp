#include "stridecheck/conformance/generate/generator.hpp"

namespace stridecheck::conformance {
namespace {

constexpr int most_attempts = 6;

bool is_about_layout(FaultClass fault) {
  return (fault >= FaultClass::output_strides && fault <= FaultClass::alignment) ||
         fault == FaultClass::index_32;
}

bool is_awkward(const Step& step) {
  for (std::size_t i = 0; i < step.operand_count(); ++i) {
    const Operand& operand = step.operand(i);
    if (operand.strides != row_major_strides(operand.shape) || operand.offset != 0) return true;
  }
  return false;
}

}  // namespace

Generator::Generator(const Op& op, DType dtype, std::uint64_t seed)
    : op_(op), dtype_(dtype), key_(hash(hash(seed, op.name), name_of(dtype))) {
  Scenarios scenarios(op, dtype);
  add_layout_scenarios(scenarios);
  add_size_scenarios(scenarios);
  add_value_scenarios(scenarios);
  if (accumulates(op)) add_accumulation_scenarios(scenarios);
  add_sharing_scenarios(scenarios);
  add_combination_scenarios(scenarios);
  add_tile_scenarios(scenarios);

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
}

Generated Generator::at(Index index, const Domain* domain) const {
  const Scenario& scenario = schedule_[index % round_size()];
  Studio studio{op_, dtype_, Random(hash(key_ + 1, static_cast<std::uint64_t>(index))), domain};
  for (int attempt = 1;; ++attempt) {
    Generated made{scenario.make(studio), scenario.fault};
    if (domain == nullptr) return made;
    const Condition* first_broken = domain->broken_by(made.steps);
    if (first_broken == nullptr) return made;
    bool straightened = false;
    for (Step& step : made.steps) straightened |= domain->straighten(step);
    // With nothing awkward left, it would be counted for a class that it does not test.
    const bool hollow =
        straightened && is_about_layout(made.fault) && std::ranges::none_of(made.steps, is_awkward);
    made.left_out_by = hollow ? first_broken : domain->broken_by(made.steps);
    if (made.left_out_by == nullptr && (made.fault != FaultClass::aliasing || !straightened)) return made;
    if (made.left_out_by == nullptr) made.left_out_by = first_broken;
    if (attempt == most_attempts) return made;
  }
}

}  // namespace stridecheck::conformance
