// The shapes that real kernels are written for: several whole tiles on every side. A fast path that
// needs them is entered by no other scenario.
#include <bit>

#include "stridecheck/conformance/generate/layouts.hpp"
#include "stridecheck/conformance/generate/scenario.hpp"

namespace stridecheck::conformance {
namespace {

/// With full mantissas, so that a path which narrows its inputs shows.
Step draft_tiles(Studio& s, const Dims& shape, Wishes wishes) {
  wishes.tile = 32;
  Step step = s.draft(shape, wishes);
  step.data = Data::normal;
  return step;
}

void add_tiles(Scenarios& scenarios, const Dims& shape, std::optional<int> form, bool every_input,
               layouts::Change change = nullptr, Slot slot = {0}) {
  if (scenarios.inputs.empty()) slot = {-1};
  scenarios.add(FaultClass::combination, [=](Studio& s) {
    Step step = draft_tiles(s, shape, {.variant = form, .every_input = every_input});
    if (change != nullptr) change(slot.in(step), s.random);
    return Case{step};
  });
}

/// A shape is M, N and K, after any batch.
void add_product_tiles(Scenarios& scenarios) {
  for (unsigned transposed = 0; transposed < 8; ++transposed) {
    scenarios.add(FaultClass::combination, [=](Studio& s) {
      Step step = draft_tiles(s, {128, 128, 128}, {.variant = 0, .every_input = transposed % 3 == 0});
      step.attributes.alpha = 1;
      step.attributes.beta = 0;
      const std::array operands{&step.inputs[0], &step.inputs[1], &step.outputs[0]};
      for (std::size_t i = 0; i < operands.size(); ++i) {
        if ((transposed >> i & 1U) != 0) layouts::swap_last_two(*operands[i], s.random);
      }
      return Case{step};
    });
  }
  for (int turn = 0; turn < 3; ++turn) add_tiles(scenarios, {64, 96, 192}, turn, turn == 0);
  add_tiles(scenarios, {3, 128, 64, 128}, 0, true);
  add_tiles(scenarios, {2, 2, 64, 128, 64}, 0, false, layouts::swap_last_two, {1});
  add_tiles(scenarios, {64, 128, 64}, 0, true, layouts::pad);
  add_tiles(scenarios, {256, 512, 256}, 0, true);
  scenarios.add(FaultClass::combination, [](Studio& s) {
    Step step = draft_tiles(s, {128, 192, 64}, {.variant = 0, .every_input = true});
    step.attributes.alpha = 2;
    step.attributes.beta = 3;
    return Case{step};
  });
  // Only an exact sum shows one lost term of a long K.
  scenarios.add(FaultClass::combination, [](Studio& s) {
    Step step = draft_tiles(s, {64, 64, 1024}, {.variant = 0});
    step.attributes.alpha = 1;
    step.attributes.beta = 0;
    step.data = Data::probe;
    return Case{step};
  });
}

void add_matrix_tiles(Scenarios& scenarios) {
  const Op& op = scenarios.op;
  // Forms that choose an axis or an order. Form 1 of a matrix is its last axis, or its transpose.
  const bool has_forms = !is_elementwise(op) && op.custom == nullptr;
  const std::optional<int> usual = has_forms ? std::optional(1) : std::nullopt;
  add_tiles(scenarios, {128, 128}, usual, false);
  add_tiles(scenarios, {96, 192}, usual, true, layouts::pad);
  add_tiles(scenarios, {64, 768}, usual, true);
  for (const Slot slot : scenarios.operands) {
    add_tiles(scenarios, {128, 128}, usual, true, layouts::swap_last_two, slot);
  }
  add_tiles(scenarios, {2, 64, 32, 32}, usual, true, layouts::put_channels_last);
  // A custom op has costly bounds, and large cases of its own.
  if (op.custom != nullptr) return;
  add_tiles(scenarios, {256, 512}, usual, false);
  for (int form = 0; op.has(attribute::to) && form < variant_count(op, scenarios.dtype); ++form) {
    add_tiles(scenarios, {64, 128}, form, true);
  }
  if (!has_forms) return;
  add_tiles(scenarios, {64, 4096}, usual, true);
  add_tiles(scenarios, {512, 256}, 0, true);
  add_tiles(scenarios, {128, 128}, 2, true);
  for (int form = 0; form < variant_count(op, scenarios.dtype); ++form) {
    add_tiles(scenarios, {2, 128, 64}, form, true);
    add_tiles(scenarios, {32, 64, 32}, form, true);
  }
}

/// Each set of up to three symbols is large while the others are small, in whole tiles and with a
/// remainder. Attention's queries, keys and heads are three.
void add_large_symbols(Scenarios& scenarios) {
  const std::vector<std::string> symbols = scenarios.op.custom->symbols();
  constexpr std::size_t most_symbols = 8;
  const std::array<Dims, 3> extents{Dims{1024, 4160}, Dims{256, 128}, Dims{128, 128, 64}};
  for (unsigned set = 1; set < 1U << std::min(symbols.size(), most_symbols); ++set) {
    const int count = std::popcount(set);
    for (int ragged = 0; ragged < 2 && count <= 3; ++ragged) {
      scenarios.add(FaultClass::combination, [=](Studio& s) {
        Dims chosen = extents[count - 1];
        s.random.shuffle(chosen);
        Wishes wishes;
        int taken = 0;
        for (std::size_t i = 0; i < symbols.size(); ++i) {
          const bool large = i < most_symbols && (set >> i & 1U) != 0;
          wishes.symbols[symbols[i]] = large ? chosen[taken++] + ragged * s.random.between(1, 31) : 2;
        }
        Step step = s.draft({}, wishes);
        step.data = Data::normal;
        return Case{step};
      });
    }
  }
}

}  // namespace

void add_tile_scenarios(Scenarios& scenarios) {
  scenarios.op.family() == Family::product ? add_product_tiles(scenarios) : add_matrix_tiles(scenarios);
  if (scenarios.op.custom != nullptr) add_large_symbols(scenarios);
}

}  // namespace stridecheck::conformance
