// Where operands lie: strides, offsets and alignment.
#include "stridecheck/conformance/generate/layouts.hpp"
#include "stridecheck/conformance/generate/scenario.hpp"
#include "stridecheck/conformance/generate/shapes.hpp"

namespace stridecheck::conformance {
namespace {

using ShapeSource = Dims (*)(Random&);

void add_one_awkward(Scenarios& scenarios, FaultClass fault, Slot slot, layouts::Change change,
                     ShapeSource shape) {
  scenarios.add(fault, [=](Studio& s) {
    Step step = s.draft_whole(shape(s.random));
    change(slot.in(step), s.random);
    return Case{step};
  });
}

void add_dense(Scenarios& scenarios) {
  for (const ShapeSource shape : {shapes::blocky, shapes::blocky, shapes::medium, shapes::ordinary}) {
    scenarios.add(FaultClass::dense, [=](Studio& s) { return Case{s.draft(shape(s.random))}; });
  }
  for (int rank = 0; rank <= max_rank; ++rank) {
    scenarios.add(FaultClass::dense, [=](Studio& s) { return Case{s.draft(shapes::small(rank, s.random))}; });
  }
}

void add_strides(Scenarios& scenarios) {
  for (const Slot slot : scenarios.operands) {
    const FaultClass fault = slot.is_output() ? FaultClass::output_strides : FaultClass::input_strides;
    for (const layouts::Change change :
         {layouts::permute, layouts::pad, layouts::step, layouts::interleave}) {
      add_one_awkward(scenarios, fault, slot, change, shapes::ordinary);
    }
    add_one_awkward(scenarios, fault, slot, layouts::transpose, shapes::blocky);
    add_one_awkward(scenarios, fault, slot, layouts::pad, shapes::blocky);
    if (!slot.is_output()) add_one_awkward(scenarios, fault, slot, layouts::slide, shapes::ordinary);
    for (const layouts::Change change :
         {layouts::flip_innermost, layouts::flip_any, layouts::step_backwards}) {
      add_one_awkward(scenarios, FaultClass::negative_stride, slot, change, shapes::ordinary);
    }
    for (const layouts::Change change : {layouts::shift, layouts::misalign}) {
      add_one_awkward(scenarios, FaultClass::offset, slot, change, shapes::ordinary);
      add_one_awkward(scenarios, FaultClass::offset, slot, change, [](Random&) { return Dims{}; });
    }
    add_one_awkward(scenarios, FaultClass::alignment, slot, layouts::misalign, shapes::blocky);
  }
}

/// Every choice of which operands are transposed, or a sample where there are more than four.
void add_combinations(Scenarios& scenarios) {
  const std::vector<Slot> slots = scenarios.operands;
  const unsigned step_by = slots.size() <= 4 ? 1 : (1U << (slots.size() - 4)) + 1;
  for (unsigned chosen = 1; chosen < 1U << slots.size(); chosen += step_by) {
    const bool with_output = chosen >> scenarios.inputs.size() != 0;
    scenarios.add(with_output ? FaultClass::output_strides : FaultClass::input_strides, [=](Studio& s) {
      Step step = s.draft_whole(shapes::medium(s.random));
      for (std::size_t i = 0; i < slots.size(); ++i) {
        if ((chosen >> i & 1U) != 0) layouts::transpose(slots[i].in(step), s.random);
      }
      return Case{step};
    });
  }
}

void add_unit_axes(Scenarios& scenarios) {
  for (int axis = 0; axis < 3; ++axis) {
    for (const Index stride : {0, 1, 1'000'003}) {
      scenarios.add(FaultClass::unit_axis, [=](Studio& s) {
        Dims shape = s.random.one_in(2) ? shapes::small(2, s.random) : shapes::medium(s.random);
        shape.insert(axis == 2 ? shape.size() : axis, 1);
        Step step = s.draft(shape);
        for (std::size_t i = 0; i < step.operand_count(); ++i) {
          layouts::set_unit_strides(step.operand(i), stride);
        }
        return Case{step};
      });
    }
  }
}

void add_zero_strides(Scenarios& scenarios) {
  for (const Slot slot : scenarios.inputs) {
    // The last turn repeats one element everywhere.
    for (int axis = 0; axis < 4; ++axis) {
      scenarios.add(FaultClass::zero_stride, [=](Studio& s) {
        Dims shape = shapes::small(2, s.random);
        shape.push_back(s.random.between(12, 70));
        Step step = s.draft_whole(shape);
        Operand& operand = slot.in(step);
        Dims stored = operand.shape;
        if (stored.empty()) return Case{step};
        const auto repeats = [&](int i) { return axis == 3 || i == axis % stored.size(); };
        for (int i = 0; i < stored.size(); ++i) stored[i] = repeats(i) ? 1 : stored[i];
        operand.strides = row_major_strides(stored);
        for (int i = 0; i < stored.size(); ++i) operand.strides[i] *= repeats(i) ? 0 : 1;
        return Case{step};
      });
    }
  }
}

void add_index_maps(Scenarios& scenarios) {
  for (int variant = 0; variant < variant_count(scenarios.op, scenarios.dtype); ++variant) {
    scenarios.add(FaultClass::index_map,
                  [=](Studio& s) { return Case{s.draft(shapes::small(3, s.random), {.variant = variant})}; });
  }
  // A product has a batch only by chance at lower ranks.
  for (const int rank : {4, 4, 5}) {
    scenarios.add(FaultClass::index_map,
                  [=](Studio& s) { return Case{s.draft(shapes::small(rank, s.random))}; });
  }
  const auto broadcasting = [](Studio& s) {
    return Case{s.draft(shapes::ordinary(s.random), {.broadcast = true})};
  };
  scenarios.add(FaultClass::index_map, broadcasting, scenarios.inputs.size() > 1 ? 16 : 4);
}

Case random_layouts(Studio& s) {
  const Dims shape = shapes::any(s.random.one_in(6) ? 20'000 : 2'000, s.random);
  Step step = s.draft(shape, {.broadcast = s.random.one_in(3)});
  for (std::size_t i = 0; i < step.operand_count(); ++i) layouts::scramble(step.operand(i), s.random);
  if (s.random.one_in(3)) step.guard = Guard::start;
  return {step};
}

}  // namespace

void add_layout_scenarios(Scenarios& scenarios) {
  add_dense(scenarios);
  add_strides(scenarios);
  add_combinations(scenarios);
  add_unit_axes(scenarios);
  add_zero_strides(scenarios);
  add_index_maps(scenarios);
  scenarios.add(FaultClass::random_layout, random_layouts, 30);
}

}  // namespace stridecheck::conformance
