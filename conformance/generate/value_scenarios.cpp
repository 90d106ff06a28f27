// What operands and attributes hold.
#include <cmath>

#include "stridecheck/conformance/generate/layouts.hpp"
#include "stridecheck/conformance/generate/scenario.hpp"
#include "stridecheck/conformance/generate/shapes.hpp"

namespace stridecheck::conformance {
namespace {

std::vector<Scalar> awkward_scalars(const Op& op, DType dtype) {
  if (is_float(dtype)) {
    // 1e-8 and 1e5 are outside f16's range, and 1 + 2^-12 is outside its precision.
    std::vector<Scalar> values{0, 1, -1, -0.0, 3, 0.1, 1 + 0x1p-12, 1e-8, 1e5, 1e-30, 1e30};
    if (dtype == DType::f64) values.insert(values.end(), {1e-200, 1e200});
    if (op.family() == Family::fill) {
      values.insert(values.end(), {1 + 0x1p-11 + 0x1p-40, double{INFINITY}, double{NAN}});
    }
    return values;
  }
  std::vector<Scalar> values{
      1, -1, 7, lowest_integer(dtype), highest_integer(dtype), highest_integer(dtype) / 2 + 2};
  if (op.id != OpId::div_scalar) values.emplace_back(0);
  return values;
}

void add_scalars(Scenarios& scenarios) {
  if (!scenarios.op.has(attribute::value)) return;
  for (const Scalar value : awkward_scalars(scenarios.op, scenarios.dtype)) {
    for (const Data data : {Data::range, Data::special}) {
      scenarios.add(FaultClass::scalar, [=](Studio& s) {
        Step step = s.draft(shapes::medium(s.random));
        step.attributes.value = value;
        step.data = data;
        return Case{step};
      });
    }
  }
}

void add_pattern(Scenarios& scenarios, FaultClass fault, Data data) {
  const int variants = variant_count(scenarios.op, scenarios.dtype);
  for (int turn = 0; turn < std::max(variants, 3); ++turn) {
    scenarios.add(fault, [=](Studio& s) {
      const Dims shape = turn == 1 && variants == 1 ? shapes::small(2, s.random) : shapes::medium(s.random);
      Step step = s.draft(shape, {.variant = turn});
      step.data = data;
      if (turn == 2) layouts::scramble(step.operand(0), s.random);
      return Case{step};
    });
  }
}

void add_every_value(Scenarios& scenarios) {
  const int variants = scenarios.op.has(attribute::to) ? variant_count(scenarios.op, scenarios.dtype) : 1;
  for (int variant = 0; variant < variants; ++variant) {
    scenarios.add(FaultClass::range, [=](Studio& s) {
      Step step = s.draft({256, 256}, {.variant = variants > 1 ? std::optional(variant) : std::nullopt});
      step.data = Data::every;
      return Case{step};
    });
  }
}

}  // namespace

void add_value_scenarios(Scenarios& scenarios) {
  add_scalars(scenarios);
  if (scenarios.inputs.empty()) return;
  // Nothing says what a custom op owes for values that are not finite, or near overflow.
  if (scenarios.op.custom != nullptr) {
    add_pattern(scenarios, FaultClass::cancellation, Data::offset);
    add_pattern(scenarios, FaultClass::cancellation, Data::constant);
    return;
  }
  if (is_float(scenarios.dtype)) add_pattern(scenarios, FaultClass::non_finite, Data::special);
  // Partial sums that overflow have no right answer.
  const bool may_overflow = accumulates(scenarios.op) && is_float(scenarios.dtype);
  add_pattern(scenarios, FaultClass::range, may_overflow ? Data::scaled : Data::range);
  if (!accumulates(scenarios.op)) add_every_value(scenarios);
  const bool may_divide =
      scenarios.op.has(attribute::inner) || formula_of(scenarios.op, {}).inner == OpId::div;
  if (!is_float(scenarios.dtype) && may_divide) add_pattern(scenarios, FaultClass::range, Data::traps);
}

}  // namespace stridecheck::conformance
