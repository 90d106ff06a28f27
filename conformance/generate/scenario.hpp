// A scenario makes cases that expose one class of fault. Most make one thing awkward and
// leave the rest dense and aligned, because faults live in fast paths that random layouts never enter.
#pragma once

#include <functional>

#include "stridecheck/conformance/generate/domain.hpp"
#include "stridecheck/conformance/generate/fault_class.hpp"

namespace stridecheck::conformance {

/// What a scenario works with.
struct Drawing {
  const Op& op;
  Typing typing;
  Random random;
  const Domain* domain = nullptr;

  Step draft(const Dims& shape, const DraftOptions& options = {}) {
    if (domain != nullptr) return domain->draft(op, typing, shape, options, random);
    return conformance::draft(op, typing, shape, options, random);
  }

  /// For a scenario that works on an OperandRef, which must be there.
  Step draft_whole(const Dims& shape, DraftOptions options = {}) {
    options.every_input = true;
    return draft(shape, options);
  }
};

/// An operand that can be named before a call is drafted. A list has three: first, middle and last.
struct OperandRef {
  const OperandSpec* spec;
  Index halves = 0;  ///< How far along its list it is.

  bool is_output() const { return spec->is_output(); }
  Operand& in(Step& step) const {
    std::vector<Operand>& side = is_output() ? step.outputs : step.inputs;
    const auto [first, last] = std::ranges::equal_range(side, spec, {}, &Operand::spec);
    // A backend may not accept an optional operand.
    if (first == last) return step.operand(0);
    return first[std::min(halves * (last - first) / 2, last - first - 1)];
  }
};

struct Scenario {
  FaultClass fault;
  std::function<Case(Drawing&)> make;  ///< Empty for a case of the covering array.
  Index in_covering = 0;
};

/// Collects the scenarios of one op and typing.
struct Scenarios {
  Scenarios(const Op& for_op, Typing for_typing) : op(for_op), typing(for_typing), dtype(for_typing.first) {
    for (const OperandSpec* spec : op.signature->operands()) {
      for (Index halves = 0; halves < (spec->arity == Arity::many ? 3 : 1); ++halves) {
        operands.push_back({spec, halves});
        if (!spec->is_output()) inputs.push_back({spec, halves});
      }
    }
  }

  /// The operands to transpose together: every choice, or a sample where there are more than four.
  std::vector<std::vector<OperandRef>> subsets() const;

  void add(FaultClass fault, std::function<Case(Drawing&)> make, int times = 1) {
    all.insert(all.end(), static_cast<std::size_t>(times), {fault, std::move(make)});
  }

  /// A call that is drafted around this shape, with this data.
  void add_data(FaultClass fault, Data data, const Dims& shape, const DraftOptions& options = {}) {
    add(fault, [=](Drawing& s) {
      Step step = s.draft(shape, options);
      step.data = data;
      return Case{step};
    });
  }

  const Op& op;
  Typing typing;
  DType dtype;
  std::vector<OperandRef> inputs;
  std::vector<OperandRef> operands;
  std::vector<Scenario> all;
};

/// Undoes a layout or a sharing of storage that an operand does not allow.
void keep_valid(Step& step);

void add_layout_scenarios(Scenarios& scenarios);
void add_size_scenarios(Scenarios& scenarios);
void add_value_scenarios(Scenarios& scenarios);
void add_accumulation_scenarios(Scenarios& scenarios);
void add_form_scenarios(Scenarios& scenarios);
void add_tile_scenarios(Scenarios& scenarios);
void add_sharing_scenarios(Scenarios& scenarios);

}  // namespace stridecheck::conformance
