// How large operands are: empty, just past a boundary, or spread over more than 32 bits can index.
#include "stridecheck/conformance/generate/layouts.hpp"
#include "stridecheck/conformance/generate/scenario.hpp"
#include "stridecheck/conformance/generate/shapes.hpp"

namespace stridecheck::conformance {
namespace {

bool takes_list(const Op& op) { return op.family() == Family::cat; }

Case with_width(Studio& s, Index width) {
  const Index rows = s.random.between(1, width < 600 ? 5 : 2);
  Step step = s.draft(rows == 1 && s.random.one_in(2) ? Dims{width} : Dims{rows, width});
  const int style = s.random.below(6);
  for (std::size_t i = 0; i < step.operand_count(); ++i) {
    // Gaps keep rows from being merged, which would leave one tail in all.
    if (style == 0 && rows > 1) layouts::pad(step.operand(i), s.random);
    if (style <= 2) layouts::end_at_guard(step.operand(i), s.random);
  }
  if (style == 3) step.guard = Guard::start;
  return {step};
}

void add_tails(Scenarios& scenarios) {
  const auto add = [&](Index low, Index high) {
    scenarios.add(FaultClass::tail, [=](Studio& s) {
      return with_width(s, low == high ? low : s.random.between(low, high) | 1);
    });
  };
  for (Index width = 1; width <= 33; ++width) add(width, width);
  for (Index power = 64; power <= 8192; power *= 2) {
    add(power - 1, power - 1);
    add(power + 1, power + 1);
    add(power / 2, power - 1);
  }
  for (const bool transposed : {false, true}) {
    scenarios.add(FaultClass::tail, [=, slots = scenarios.operands](Studio& s) {
      Dims shape{s.random.between(258, 300) | 1, s.random.between(130, 200) | 1};
      // Enough to be split among threads.
      if (transposed && s.op.family() != Family::product && s.op.custom == nullptr) {
        shape = {2 * shape[0] + 1, shape[1] + 128};
      }
      if (!transposed) shape = {3, shape[0] / 3 | 1, shape[1]};
      s.random.shuffle(shape);
      Step step = s.draft_whole(shape);
      if (transposed) layouts::transpose(slots[s.random.below(std::ssize(slots))].in(step), s.random);
      return Case{step};
    });
  }
}

/// Gives an operand's slowest axis an extent of 2, so that one stride covers all of its span.
Step with_two_steps(Step step, Slot slot) {
  for (const Dimension& dimension : dimensions_of(step)) {
    for (const Dimension::Use& use : dimension.uses) {
      if (&step.operand(use.operand) != &slot.in(step) || use.repeats || slot.in(step).shape[use.axis] < 2) {
        continue;
      }
      const Dims& shape = slot.in(step).shape;
      if (volume({shape.begin(), shape.begin() + use.axis}) == 1) {
        return resized(step, dimension, 2).value_or(step);
      }
    }
  }
  return step;
}

void add_wide_indices(Scenarios& scenarios) {
  const Index size = bytes_of(scenarios.dtype);
  constexpr Index two_31 = Index{1} << 31;
  for (const Slot slot : scenarios.operands) {
    // Bytes, then elements; at the largest the stride itself is too wide for 32 bits.
    for (const Index span : {two_31 / size, 2 * two_31 / size, two_31, 2 * two_31, -2 * two_31}) {
      scenarios.add(FaultClass::index_32, [=](Studio& s) {
        Step step = s.draft_whole({span < 0 ? 2 : s.random.between(4, 5), s.random.pick<Index>({6, 16, 37})});
        if (span < 0) step = with_two_steps(step, slot);
        layouts::stretch_past(slot.in(step), std::abs(span));
        return Case{step};
      });
    }
    scenarios.add(FaultClass::index_32, [=](Studio& s) {
      Step step = s.draft_whole({s.random.between(2, 5), 16});
      layouts::stretch_past(slot.in(step), s.random.pick({two_31 / size, two_31, 2 * two_31}));
      for (Index& stride : slot.in(step).strides) stride = stride > 16 ? -stride : stride;
      return Case{step};
    });
  }
}

void add_caps(Scenarios& scenarios) {
  for (int axis = 0; axis < 3; ++axis) {
    scenarios.add(FaultClass::caps, [=](Studio& s) {
      Dims shape = axis == 1 ? Dims{1, 1} : Dims{1, 2};
      shape.insert(axis, 65'536 + s.random.between(1, 40));
      // Long rows have scenarios of their own, so here the long axis counts rows.
      const bool counts_rows = axis < 2 && accumulates(s.op) && s.op.family() != Family::product;
      Step step = s.draft(shape, {.along = counts_rows ? std::optional(2) : std::nullopt});
      // A gap keeps the long axis from being merged away.
      layouts::pad(
          step.operand(static_cast<std::size_t>(s.random.below(static_cast<Index>(step.operand_count())))),
          s.random);
      return Case{step};
    });
  }
  scenarios.add(FaultClass::caps,
                [](Studio& s) { return Case{s.draft({s.random.between(33, 37), 35, 2, 3})}; });
  if (!takes_list(scenarios.op)) return;
  for (const Index inputs : {1, 17, 65, 130, 520, 1030, 4100}) {
    scenarios.add(FaultClass::caps, [=](Studio& s) {
      Step step = s.draft({2, 3}, {.inputs = inputs});
      for (int i = 0; i < 3; ++i) layouts::scramble(step.inputs[s.random.below(inputs)], s.random);
      return Case{step};
    });
  }
}

void add_empties(Scenarios& scenarios) {
  scenarios.add(FaultClass::empty, [](Studio& s) { return Case{s.draft({0})}; });
  for (int axis = 0; axis < 3; ++axis) {
    for (int variant = 0; variant < std::min(variant_count(scenarios.op, scenarios.dtype), 3); ++variant) {
      scenarios.add(FaultClass::empty, [=](Studio& s) {
        Dims shape = shapes::small(3, s.random);
        shape[axis] = 0;
        return Case{s.draft(shape, {.broadcast = s.random.one_in(3), .variant = variant})};
      });
    }
  }
  if (scenarios.op.has(attribute::repeats)) {
    scenarios.add(FaultClass::empty, [](Studio& s) {
      Step step = s.draft(shapes::small(3, s.random));
      if (step.attributes.repeats.empty()) return Case{step};
      step.attributes.repeats[s.random.below(step.attributes.repeats.size())] = 0;
      step.outputs.clear();
      add_dense_output(step);
      return Case{step};
    });
  }
  for (int position = 0; position < 3 && takes_list(scenarios.op); ++position) {
    const auto with_empty_input = [=](Studio& s) {
      Step step = s.draft(shapes::ordinary(s.random), {.inputs = 2});
      Dims shape = step.inputs.front().shape;
      shape[from_front(step.attributes.axis, shape.size())] = 0;
      step.inputs.insert(step.inputs.begin() + position, dense_operand("xs", s.dtype, shape));
      return Case{step};
    };
    scenarios.add(FaultClass::empty, with_empty_input, 2);
  }
}

}  // namespace

void add_size_scenarios(Scenarios& scenarios) {
  add_tails(scenarios);
  add_wide_indices(scenarios);
  add_caps(scenarios);
  add_empties(scenarios);
}

}  // namespace stridecheck::conformance
