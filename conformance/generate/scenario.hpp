// A scenario is a recipe for cases that expose one class of fault. Most make one thing awkward and
// leave the rest dense and aligned, because faults live in fast paths that random layouts never enter.
#pragma once

#include <functional>

#include "stridecheck/conformance/generate/draft.hpp"
#include "stridecheck/conformance/generate/fault_class.hpp"

namespace stridecheck::conformance {

/// What a scenario works with.
struct Studio {
  const Op& op;
  DType dtype;
  Random random;

  Step draft(const Dims& shape, const Wishes& wishes = {}) {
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
  int input = -1;  ///< Negative for the output.

  bool is_output() const { return input < 0; }
  Operand& in(Step& step) const {
    if (is_output()) return step.outputs.front();
    const bool listed = step.op->signature->inputs.back().arity == Arity::many;
    const auto position = static_cast<std::size_t>(input);
    return step
        .inputs[listed ? std::min(position * step.inputs.size() / 2, step.inputs.size() - 1) : position];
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
    operands.push_back({});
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
void add_sharing_scenarios(Scenarios& scenarios);

}  // namespace stridecheck::conformance
