#include "stridecheck/conformance/generate/generator.hpp"

namespace stridecheck::conformance {

Generator::Generator(const Op& op, DType dtype, std::uint64_t seed)
    : op_(op), dtype_(dtype), key_(hash(hash(seed, op.name), name_of(dtype))) {
  Scenarios scenarios(op, dtype);
  add_layout_scenarios(scenarios);
  add_size_scenarios(scenarios);
  add_value_scenarios(scenarios);
  if (accumulates(op)) add_accumulation_scenarios(scenarios);
  add_sharing_scenarios(scenarios);

  // The classes take turns, so that a short run still meets them all.
  Random(key_).shuffle(scenarios.all);
  std::array<std::vector<Scenario>, fault_class_names.size()> by_class;
  for (Scenario& scenario : scenarios.all) {
    by_class[static_cast<int>(scenario.fault)].push_back(std::move(scenario));
  }
  for (std::size_t turn = 0; schedule_.size() < scenarios.all.size(); ++turn) {
    for (std::vector<Scenario>& group : by_class) {
      if (turn < group.size()) schedule_.push_back(std::move(group[turn]));
    }
  }
}

Generated Generator::at(Index index) const {
  const Scenario& scenario = schedule_[index % round_size()];
  Studio studio{op_, dtype_, Random(hash(key_ + 1, static_cast<std::uint64_t>(index)))};
  return {scenario.make(studio), scenario.fault};
}

}  // namespace stridecheck::conformance
