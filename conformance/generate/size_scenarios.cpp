// How large operands are: empty, just past a boundary, or spread over more than 32 bits can index.
#include "stridecheck/conformance/generate/layouts.hpp"
#include "stridecheck/conformance/generate/scenario.hpp"
#include "stridecheck/conformance/generate/shapes.hpp"

namespace stridecheck::conformance {
namespace {

Case with_width(Drawing& s, Index width) {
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
    scenarios.add(FaultClass::tail, [=](Drawing& s) {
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
    scenarios.add(FaultClass::tail, [=, operands = scenarios.operands](Drawing& s) {
      Dims shape{s.random.between(258, 300) | 1, s.random.between(130, 200) | 1};
      // Enough to be split among threads.
      if (transposed && !multiplies(s.op) && !has_empirical_bound(s.op)) {
        shape = {2 * shape[0] + 1, shape[1] + 128};
      }
      if (!transposed) shape = {3, shape[0] / 3 | 1, shape[1]};
      s.random.shuffle(shape);
      Step step = s.draft_whole(shape);
      if (transposed) layouts::transpose(operands[s.random.below(std::ssize(operands))].in(step), s.random);
      return Case{step};
    });
  }
}

/// Gives an operand's slowest axis an extent of 2, so that one stride covers all of its span.
Step with_two_steps(Step step, OperandRef ref) {
  for (const Dimension& dimension : dimensions_of(step)) {
    for (const Dimension::Use& use : dimension.uses) {
      if (&step.operand(use.operand) != &ref.in(step) || use.repeats || ref.in(step).shape[use.axis] < 2) {
        continue;
      }
      const Dims& shape = ref.in(step).shape;
      if (volume({shape.begin(), shape.begin() + use.axis}) == 1) {
        return resized(step, dimension, 2).value_or(step);
      }
    }
  }
  return step;
}

void add_wide_indices(Scenarios& scenarios) {
  constexpr Index two_31 = Index{1} << 31;
  for (const OperandRef ref : scenarios.operands) {
    // Bytes, then elements.
    const Index size = bytes_of(
        ref.spec->type == TypeOf::target ? scenarios.dtype : operand_dtype(*ref.spec, scenarios.typing, {}));
    for (const Index span : {two_31 / size, 2 * two_31 / size, two_31, 2 * two_31}) {
      scenarios.add(FaultClass::index_32, [=](Drawing& s) {
        Step step = s.draft_whole({s.random.between(4, 5), s.random.pick<Index>({6, 16, 37})});
        layouts::stretch_past(ref.in(step), span);
        return Case{step};
      });
    }
    // The stride itself is too wide for 32 bits.
    scenarios.add(FaultClass::index_32, [=](Drawing& s) {
      Step step = with_two_steps(s.draft_whole({2, s.random.pick<Index>({6, 16, 37})}), ref);
      layouts::stretch_past(ref.in(step), 2 * two_31);
      return Case{step};
    });
    scenarios.add(FaultClass::index_32, [=](Drawing& s) {
      Step step = s.draft_whole({s.random.between(2, 5), 16});
      layouts::stretch_past(ref.in(step), s.random.pick({two_31 / size, two_31, 2 * two_31}));
      for (Index& stride : ref.in(step).strides) stride = stride > 16 ? -stride : stride;
      return Case{step};
    });
  }
}

void add_caps(Scenarios& scenarios) {
  for (int axis = 0; axis < 3; ++axis) {
    scenarios.add(FaultClass::caps, [=](Drawing& s) {
      Dims shape = axis == 1 ? Dims{1, 1} : Dims{1, 2};
      shape.insert(axis, 65'536 + s.random.between(1, 40));
      // Long rows have scenarios of their own, so here the long axis counts rows.
      const bool counts_rows = axis < 2 && has_rows(s.op);
      Step step = s.draft(shape, {.along = counts_rows ? std::optional(2) : std::nullopt});
      // A gap keeps the long axis from being merged away.
      layouts::pad(
          step.operand(static_cast<std::size_t>(s.random.below(static_cast<Index>(step.operand_count())))),
          s.random);
      return Case{step};
    });
  }
  scenarios.add(FaultClass::caps,
                [](Drawing& s) { return Case{s.draft({s.random.between(33, 37), 35, 2, 3})}; });
  if (!has_list(scenarios.op)) return;
  for (const Index inputs : {1, 17, 65, 130, 520, 1030, 4100}) {
    // Its reference would run for each item of a list of outputs.
    if (has_empirical_bound(scenarios.op) && inputs > 130) continue;
    // A long list is taken in batches, by the paths for operands that all lie alike.
    for (const layouts::Change change : {layouts::Change{}, layouts::put_channels_last, layouts::pad}) {
      scenarios.add(FaultClass::caps, [=](Drawing& s) {
        Step step = s.draft({2, 3, 2, 2}, {.variant = s.random.pick({1, 1, 3, 2, 0}), .inputs = inputs});
        for (std::size_t i = 0; change != nullptr && i < step.operand_count(); ++i)
          change(step.operand(i), s.random);
        return Case{step};
      });
    }
    scenarios.add(FaultClass::caps, [=](Drawing& s) {
      Step step = s.draft({2, 3}, {.inputs = inputs});
      for (int i = 0; i < 3; ++i)
        layouts::scramble(step.operand(s.random.below(std::min<Index>(inputs, step.operand_count()))),
                          s.random);
      return Case{step};
    });
  }
}

void add_empties(Scenarios& scenarios) {
  scenarios.add(FaultClass::empty, [](Drawing& s) { return Case{s.draft({0})}; });
  for (int axis = 0; axis < 3; ++axis) {
    for (int variant = 0; variant < std::min(variant_count(scenarios.op, scenarios.dtype), 3); ++variant) {
      scenarios.add(FaultClass::empty, [=](Drawing& s) {
        Dims shape = shapes::small(3, s.random);
        shape[axis] = 0;
        return Case{s.draft(shape, {.broadcast = s.random.one_in(3), .variant = variant})};
      });
    }
  }
  if (scenarios.op.has(attribute::repeats)) {
    scenarios.add(FaultClass::empty, [](Drawing& s) {
      Step step = s.draft(shapes::small(3, s.random));
      if (step.attributes.repeats.empty()) return Case{step};
      step.attributes.repeats[s.random.below(step.attributes.repeats.size())] = 0;
      step.outputs.clear();
      add_dense_outputs(step, s.typing);
      return Case{step};
    });
  }
  for (int position = 0; position < 3 && scenarios.op.family() == Family::cat; ++position) {
    const auto with_empty_input = [=](Drawing& s) {
      Step step = s.draft(shapes::ordinary(s.random), {.inputs = 2});
      Dims shape = step.inputs.front().shape;
      shape[from_front(step.attributes.axis, shape.size())] = 0;
      step.inputs.insert(step.inputs.begin() + position,
                         dense_operand(*step.inputs.front().spec, step.dtype, shape));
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
