// What operands share: storage within a call, and whatever a kernel keeps from one call to the next.
#include "stridecheck/conformance/generate/layouts.hpp"
#include "stridecheck/conformance/generate/scenario.hpp"
#include "stridecheck/conformance/generate/shapes.hpp"

namespace stridecheck::conformance {
namespace {

void share(Operand& a, Operand& b) { a.storage = b.storage = "m"; }

/// Where the two differ in shape or size, they only begin at the same address.
Case in_place(Drawing& s, OperandRef ref, const Dims& shape, layouts::Change change) {
  // Only a cast to the same dtype can be exactly in place.
  const bool is_plain_cast = s.op.family() == Family::cast && change == nullptr;
  Step step = s.draft_whole(
      shape, {.variant = is_plain_cast ? std::optional(static_cast<int>(s.typing.first)) : std::nullopt});
  Operand& input = ref.in(step);
  const auto over =
      std::ranges::find(step.outputs, input.name(), [](const Operand& output) { return output.spec->over; });
  Operand& out = over != step.outputs.end() ? over[&input - step.find(input.name())] : step.outputs.front();
  if (change != nullptr) change(out, s.random);
  if (input.shape == out.shape) {
    input.strides = out.strides;
    input.offset = out.offset;
  }
  share(input, out);
  return {step};
}

void add_aliasing(Scenarios& scenarios) {
  const auto add = [&](std::function<Case(Drawing&)> make) {
    scenarios.add(FaultClass::aliasing, std::move(make));
  };
  for (const OperandRef ref : scenarios.inputs) {
    add([=](Drawing& s) { return in_place(s, ref, shapes::blocky(s.random), nullptr); });
    // A last vector that overlaps its neighbour is applied twice.
    for (const layouts::Change change : {layouts::Change{}, layouts::misalign}) {
      add([=](Drawing& s) { return in_place(s, ref, {s.random.between(33, 127) | 1}, change); });
      add([=](Drawing& s) { return in_place(s, ref, {s.random.between(129, 300) | 1}, change); });
    }
    // With a single number as the other operand, a kernel may swap the two.
    if (broadcasts(scenarios.op) && scenarios.inputs.size() == 2) {
      add([=](Drawing& s) {
        Case steps = in_place(s, ref, shapes::ordinary(s.random), nullptr);
        change_shape(steps[0].inputs[&ref.in(steps[0]) == steps[0].inputs.data() ? 1 : 0], {});
        return steps;
      });
    }
    add([=](Drawing& s) { return in_place(s, ref, shapes::ordinary(s.random), layouts::transpose); });
    add([=](Drawing& s) { return in_place(s, ref, shapes::ordinary(s.random), layouts::step); });
    for (const layouts::Change change : {layouts::misalign, layouts::transpose, layouts::flip_any}) {
      add([=](Drawing& s) {
        const Dims shape = shapes::medium(s.random);
        Step step = s.draft_whole(shape, {.broadcast = s.random.one_in(4)});
        change(s.random.one_in(2) ? ref.in(step) : step.outputs.front(), s.random);
        share(ref.in(step), step.outputs.front());
        return Case{step};
      });
    }
    // The even and the odd elements of one buffer, which do not overlap.
    add([=](Drawing& s) {
      Step step = s.draft_whole(shapes::ordinary(s.random));
      for (Operand* operand : {&ref.in(step), &step.outputs.front()}) {
        for (Index& stride : operand->strides) stride *= 2;
      }
      step.outputs.front().offset = 1;
      share(ref.in(step), step.outputs.front());
      return Case{step};
    });
  }
  // One pointer is not one operand: a * a.T.
  for (int turn = 0; turn < 2 && scenarios.inputs.size() > 1; ++turn) {
    add([=](Drawing& s) {
      const Index side = s.random.pick<Index>({5, 16});
      Step step = s.draft_whole(Dims::filled(2 + turn, side));
      Operand& second = step.operand(step.inputs.size() > 1 ? 1 : 0);
      layouts::swap_last_two(second, s.random);
      share(step.operand(0), second);
      return Case{step};
    });
  }
  for (int with_output = 0; with_output < 2 && scenarios.inputs.size() > 1; ++with_output) {
    add([=](Drawing& s) {
      Step step = s.draft(shapes::ordinary(s.random));
      if (step.inputs.empty()) return Case{step};
      share(step.inputs.front(), with_output != 0 ? step.outputs.front() : step.inputs.back());
      step.inputs.back().storage = step.inputs.front().storage;
      return Case{step};
    });
  }
}

/// Two calls, of which the second has new contents at the same addresses, and what `change` does.
Case twice(Drawing& s, const std::function<void(Step&)>& change) {
  Step first = s.draft_whole(shapes::ordinary(s.random));
  if (first.data == Data::ramp) first.data = Data::normal;
  for (std::size_t i = 0; i < first.operand_count(); ++i) first.operand(i).storage = fmt::format("s{}", i);
  Step second = first;
  ++second.seed;
  change(second);
  return {first, second};
}

void add_state(Scenarios& scenarios) {
  scenarios.add(FaultClass::state, [](Drawing& s) { return twice(s, [](Step&) {}); });
  for (const OperandRef ref : scenarios.operands) {
    scenarios.add(FaultClass::state,
                  [=](Drawing& s) { return twice(s, [&](Step& step) { ref.in(step).storage.clear(); }); });
    scenarios.add(FaultClass::state, [=](Drawing& s) {
      return twice(s, [&](Step& step) { layouts::permute(ref.in(step), s.random); });
    });
  }
  // The same volume in another shape, then the same shape with other attributes.
  for (int turn = 0; turn < 4; ++turn) {
    scenarios.add(FaultClass::state, [reversed = turn < 2, transposed = turn % 2 == 0](Drawing& s) {
      Dims shape = shapes::small(3, s.random);
      Case steps{s.draft(shape)};
      if (reversed) std::ranges::reverse(shape);
      steps.push_back(s.draft(shape));
      // And back, since a stale plan may be harmless one way round.
      steps.push_back(steps.front());
      ++steps.back().seed;
      for (Step& step : steps) {
        if (transposed) layouts::transpose(step.operand(0), s.random);
        step.operand(0).storage = "m";
      }
      return steps;
    });
  }
}

/// The judge compares the inputs of every case. These invite a kernel to use one as scratch.
void add_mutation(Scenarios& scenarios) {
  for (const OperandRef ref : scenarios.inputs) {
    scenarios.add(FaultClass::mutation, [=](Drawing& s) {
      Step step = s.draft_whole(shapes::medium(s.random));
      layouts::transpose(step.outputs.front(), s.random);
      ref.in(step).offset = 64;
      step.data = Data::normal;
      return Case{step};
    });
  }
}

}  // namespace

void add_sharing_scenarios(Scenarios& scenarios) {
  add_aliasing(scenarios);
  add_state(scenarios);
  add_mutation(scenarios);
}

}  // namespace stridecheck::conformance
