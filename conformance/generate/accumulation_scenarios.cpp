// For the ops that accumulate: rows that are long, far from zero, masked or extreme.
#include "stridecheck/conformance/generate/layouts.hpp"
#include "stridecheck/conformance/generate/scenario.hpp"
#include "stridecheck/conformance/generate/shapes.hpp"

namespace stridecheck::conformance {
namespace {

/// Where a row's elements lie: next to each other, or across the rows.
enum class RowLayout : std::uint8_t { inner, outer };

Step with_rows(Drawing& s, Index rows, Index length, RowLayout layout, Data data) {
  // A norm takes all later axes too, so only strides can put its rows on the outside.
  const bool by_strides =
      s.op.family() == Family::norm || !(s.op.has(attribute::axis) || s.op.has(attribute::axes));
  const bool outer_axis = layout == RowLayout::outer && !by_strides;
  Step step = s.draft(outer_axis ? Dims{length, rows} : Dims{rows, length}, {.along = outer_axis ? 0 : 1});
  if (layout == RowLayout::outer && by_strides) layouts::transpose(step.inputs.front(), s.random);
  step.data = data;
  if (data == Data::probe) {
    step.attributes.alpha = 1;
    step.attributes.beta = 0;
  }
  return step;
}

void add_rows(Scenarios& scenarios, FaultClass fault, Data data, Index rows, Index shortest, Index longest) {
  for (const RowLayout layout : {RowLayout::inner, RowLayout::outer}) {
    scenarios.add(fault, [=](Drawing& s) {
      return Case{with_rows(s, rows, s.random.between(shortest, longest), layout, data)};
    });
  }
}

void add_accumulators(Scenarios& scenarios) {
  const Data exact = takes_logits(scenarios.op) ? Data::peak : Data::probe;
  add_rows(scenarios, FaultClass::accumulator, exact, 19, 40, 300);
  add_rows(scenarios, FaultClass::accumulator, exact, 5, 4096, 4200);
  add_rows(scenarios, FaultClass::accumulator, exact, 2, 65'536, 65'536);
  if (!is_float(scenarios.dtype)) return;
  add_rows(scenarios, FaultClass::accumulator, Data::positive, 3, 4096, 9000);
  // Some constants add up exactly, so a reduction gets enough rows to meet one that does not.
  const bool reduces = scenarios.op.family() == Family::reduction;
  add_rows(scenarios, FaultClass::accumulator, Data::constant, reduces ? 8 : 2, reduces ? 50'000 : 30'000,
           reduces ? 60'000 : 40'000);
  // More than f16 can count, with no one axis that long.
  if (reduces) {
    scenarios.add(FaultClass::accumulator, [](Drawing& s) {
      Step step = s.draft({s.random.between(257, 270), s.random.between(257, 270)});
      step.attributes.axes.reset();
      step.data = Data::positive;
      return Case{refitted(step).value_or(step)};
    });
  }
  // Short rows with full mantissas show narrowed inputs.
  add_rows(scenarios, FaultClass::accumulator, Data::normal, 40, 2, 4);
}

/// The third extent is drawn from the shape's up to `tallest`.
void add_images(Scenarios& scenarios, Data data, const Dims& least, Index tallest) {
  for (const bool channels_last : {false, true}) {
    scenarios.add(FaultClass::cancellation, [=](Drawing& s) {
      Dims shape = least;
      shape[2] = s.random.between(least[2], tallest);
      Step step = s.draft(shape);
      if (channels_last) {
        for (Operand* operand : {&step.inputs.front(), &step.outputs.front()}) {
          layouts::put_channels_last(*operand, s.random);
        }
      }
      // A large eps would hide a variance that has cancelled to nothing, and long rows have wide bounds.
      step.attributes.eps = Attributes{}.eps;
      if (step.op->has(attribute::groups) && volume(shape) > 20'000) {
        const Index channels = step.inputs.front().shape[1];
        step.attributes.groups = channels / (channels % 2 == 0 ? s.random.between(1, 2) : 1);
      }
      step.data = data;
      return Case{step};
    });
  }
}

void add_cancellation(Scenarios& scenarios) {
  for (const Data data : {Data::offset, Data::constant}) {
    add_rows(scenarios, FaultClass::cancellation, data, 24, 5, 40);
    add_rows(scenarios, FaultClass::cancellation, data, 9, 200, 1100);
    add_images(scenarios, data, {3, 8, 5, 16}, 32);
  }
  // Libraries change method with the size of a channel.
  add_images(scenarios, Data::offset, {4, 8, 33, 32}, 45);
  add_images(scenarios, Data::offset, {3, 4, 65, 64}, 70);
}

void add_attribute(Scenarios& scenarios, const std::function<void(Attributes&)>& set, Data data) {
  scenarios.add(FaultClass::scalar, [=](Drawing& s) {
    Step step = s.draft(shapes::ordinary(s.random));
    set(step.attributes);
    step.data = data;
    return Case{step};
  });
}

void add_attributes(Scenarios& scenarios) {
  const Op& op = scenarios.op;
  for (const double eps : {0.0, 1e-12, 1.0, 1e4}) {
    for (const EpsOn place : {EpsOn::variance, EpsOn::std}) {
      if (!op.has(place == EpsOn::std ? attribute::eps_on : attribute::eps)) continue;
      add_attribute(
          scenarios,
          [=](Attributes& a) {
            a.eps = eps;
            a.eps_on = place;
          },
          eps == 1e-12 ? Data::scaled : Data::normal);
    }
  }
  for (const Index correction : {0, 2, 5, 1'000'000}) {
    if (op.has(attribute::correction)) {
      add_attribute(scenarios, [=](Attributes& a) { a.correction = correction; }, Data::normal);
    }
  }
  if (!op.has(attribute::alpha)) return;
  const bool real = is_float(scenarios.dtype);
  for (const Scalar value :
       {Scalar(0), Scalar(1), real ? Scalar(1e-8) : Scalar(lowest_integer(scenarios.dtype) < 0 ? -1 : 2),
        real ? Scalar(1e5) : Scalar(highest_integer(scenarios.typing.second))}) {
    add_attribute(
        scenarios,
        [=](Attributes& a) {
          a.alpha = value;
          a.beta = 0;
        },
        Data::normal);
    add_attribute(
        scenarios,
        [=](Attributes& a) {
          a.alpha = value;
          a.beta = 3;
        },
        Data::normal);
    add_attribute(
        scenarios,
        [=](Attributes& a) {
          a.alpha = 1;
          a.beta = value;
        },
        Data::normal);
  }
}

void add_products(Scenarios& scenarios) {
  // A long K is split, and one row is a token being decoded. Each has an epilogue of its own.
  for (int turn = 0; turn < 8; ++turn) {
    scenarios.add(FaultClass::combination, [=](Drawing& s) {
      const Index depth = (turn & 4) != 0 ? 64 * s.random.between(9, 17) : s.random.between(513, 1100) | 1;
      Step step =
          s.draft_whole({(turn & 1) != 0 ? 1 : 5, s.random.between(9, 19) | 1, depth}, {.variant = 0});
      if ((turn & 2) != 0) layouts::swap_last_two(step.inputs[1], s.random);
      if (s.op.has(attribute::alpha)) step.attributes.beta = 3;
      return Case{step};
    });
  }
  // Past one block on every side; then few rows, and few columns, against a large matrix.
  for (const Dims& sides : {Dims{131, 277, 301}, Dims{1, 263, 531}, Dims{7, 263, 531}}) {
    for (int variant = 0; variant < (sides[0] < 8 ? 3 : 1); ++variant) {
      scenarios.add(FaultClass::tail, [=](Drawing& s) {
        Step step = s.draft(sides, {.variant = variant});
        for (std::size_t i = 0; i < 2; ++i) {
          if (s.random.one_in(2)) layouts::transpose(step.inputs[i], s.random);
        }
        return Case{step};
      });
    }
  }
}

}  // namespace

void add_accumulation_scenarios(Scenarios& scenarios) {
  const Op& op = scenarios.op;
  add_accumulators(scenarios);
  add_attributes(scenarios);
  if (multiplies(op)) add_products(scenarios);
  if (!is_float(scenarios.dtype)) return;
  if (op.has(attribute::correction) || op.has(attribute::eps)) add_cancellation(scenarios);
  for (const Index longest : {40, 2000}) {
    add_rows(scenarios, FaultClass::non_finite, Data::special, 21, longest / 2, longest);
    add_rows(scenarios, FaultClass::range, Data::scaled, 11, longest / 2, longest);
    if (!takes_logits(op)) continue;
    add_rows(scenarios, FaultClass::non_finite, Data::masked, 21, longest / 2, longest);
    add_rows(scenarios, FaultClass::range, Data::offset, 11, longest / 2, longest);
    add_rows(scenarios, FaultClass::range, Data::range, 11, longest / 10, longest / 5);
  }
  if (takes_logits(op)) add_rows(scenarios, FaultClass::non_finite, Data::masked, 4, 9000, 20'000);
}

}  // namespace stridecheck::conformance
