// A scenario is a recipe for cases that expose one class of fault. Most make one thing awkward and
// leave the rest dense and aligned, because faults live in fast paths that random layouts never enter.
#pragma once

#include <functional>

#include "stridecheck/conformance/generate/domain.hpp"
#include "stridecheck/conformance/generate/fault_class.hpp"
#include "stridecheck/core/custom_op.hpp"

namespace stridecheck::conformance {

/// What a scenario works with.
struct Studio {
  const Op& op;
  DType dtype;
  Random random;
  const Domain* domain = nullptr;

  Step draft(const Dims& shape, const Wishes& wishes = {}) {
    if (domain != nullptr) return domain->draft(op, dtype, shape, wishes, random);
    return conformance::draft(op, dtype, shape, wishes, random);
  }

  /// For a scenario that works on a Slot, which must be there.
  Step draft_whole(const Dims& shape, Wishes wishes = {}) {
    wishes.every_input = true;
    return draft(shape, wishes);
  }
};

/// An operand that can be named before a call is drafted. A list has three: first, middle and last.
struct Slot {
  int input = -1;  ///< Negative for an output: -1 is the first.

  bool is_output() const { return input < 0; }
  Operand& in(Step& step) const {
    if (is_output()) return step.outputs[static_cast<std::size_t>(-1 - input)];
    const bool listed = step.op->signature->inputs.back().arity == Arity::many;
    const auto position = static_cast<std::size_t>(input);
    if (listed) return step.inputs[std::min(position * step.inputs.size() / 2, step.inputs.size() - 1)];
    // A backend may not accept an optional input.
    const auto found = std::ranges::find(step.inputs, step.op->signature->inputs[input].name, &Operand::name);
    return found != step.inputs.end() ? *found : step.inputs.front();
  }
};

struct Scenario {
  FaultClass fault;
  std::function<Case(Studio&)> make;
};

/// Collects the scenarios of one op and dtype.
struct Scenarios {
  Scenarios(const Op& for_op, DType for_dtype) : op(for_op), dtype(for_dtype) {
    const auto& specs = op.signature->inputs;
    const int count = !specs.empty() && specs.back().arity == Arity::many ? 3 : specs.size();
    for (int input = 0; input < count; ++input) inputs.push_back({input});
    operands = inputs;
    const Index outputs = op.custom != nullptr ? std::ssize(op.custom->outputs()) : 1;
    for (int output = 1; output <= outputs; ++output) operands.push_back({-output});
  }

  void add(FaultClass fault, std::function<Case(Studio&)> make, int times = 1) {
    all.insert(all.end(), static_cast<std::size_t>(times), {fault, std::move(make)});
  }

  const Op& op;
  DType dtype;
  std::vector<Slot> inputs;
  std::vector<Slot> operands;
  std::vector<Scenario> all;
};

void add_layout_scenarios(Scenarios& scenarios);
void add_size_scenarios(Scenarios& scenarios);
void add_value_scenarios(Scenarios& scenarios);
void add_accumulation_scenarios(Scenarios& scenarios);
void add_combination_scenarios(Scenarios& scenarios);
void add_tile_scenarios(Scenarios& scenarios);
void add_sharing_scenarios(Scenarios& scenarios);

}  // namespace stridecheck::conformance
