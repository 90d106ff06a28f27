// The shapes that real kernels are written for: several whole tiles on every side. A fast path that
// needs them is entered by no other scenario.
#include "stridecheck/conformance/generate/layouts.hpp"
#include "stridecheck/conformance/generate/scenario.hpp"
#include "stridecheck/core/pattern/shape_pattern.hpp"

namespace stridecheck::conformance {
namespace {

/// With full mantissas, so that a path which narrows its inputs shows.
Step draft_tiles(Drawing& s, const Dims& shape, DraftOptions options) {
  options.tile = 32;
  Step step = s.draft(shape, options);
  step.data = Data::normal;
  return step;
}

void add_tiles(Scenarios& scenarios, const Dims& shape, std::optional<int> form, bool every_input,
               layouts::Change change = nullptr, std::size_t operand = 0) {
  const OperandRef ref = scenarios.operands[operand];
  scenarios.add(FaultClass::combination, [=](Drawing& s) {
    Step step = draft_tiles(s, shape, {.variant = form, .every_input = every_input});
    if (change != nullptr) change(ref.in(step), s.random);
    return Case{step};
  });
}

/// A shape is M, N and K, after any batch.
void add_product_tiles(Scenarios& scenarios) {
  for (unsigned transposed = 0; transposed < 8; ++transposed) {
    scenarios.add(FaultClass::combination, [=](Drawing& s) {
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
  add_tiles(scenarios, {2, 2, 64, 128, 64}, 0, false, layouts::swap_last_two, 1);
  add_tiles(scenarios, {64, 128, 64}, 0, true, layouts::pad);
  add_tiles(scenarios, {256, 512, 256}, 0, true);
  scenarios.add(FaultClass::combination, [](Drawing& s) {
    Step step = draft_tiles(s, {128, 192, 64}, {.variant = 0, .every_input = true});
    step.attributes.alpha = 2;
    step.attributes.beta = 3;
    return Case{step};
  });
  // Only an exact sum shows one lost term of a long K.
  scenarios.add(FaultClass::combination, [](Drawing& s) {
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
  const bool has_forms = !is_elementwise(op) && op.signature->pattern == nullptr;
  const std::optional<int> usual = has_forms ? std::optional(1) : std::nullopt;
  add_tiles(scenarios, {128, 128}, usual, false);
  add_tiles(scenarios, {96, 192}, usual, true, layouts::pad);
  add_tiles(scenarios, {64, 768}, usual, true);
  for (std::size_t i = 0; i < scenarios.operands.size(); ++i) {
    add_tiles(scenarios, {128, 128}, usual, true, layouts::swap_last_two, i);
  }
  add_tiles(scenarios, {2, 64, 32, 32}, usual, true, layouts::put_channels_last);
  // An empirical bound is costly, and symbols have large cases of their own.
  if (has_empirical_bound(op)) return;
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

std::vector<std::string> symbol_names(const Op& op) {
  std::vector<std::string> names;
  if (op.signature->pattern == nullptr) return names;
  for (const Expression& symbol : op.signature->pattern->symbols) names.push_back(symbol.name());
  return names;
}

/// Every other symbol is `rest`. With `ragged`, the chosen ones get a remainder.
void add_symbols(Scenarios& scenarios, const std::map<std::string, Index>& chosen, Index rest,
                 bool ragged = false, Data data = Data::normal) {
  scenarios.add(FaultClass::combination, [=](Drawing& s) {
    DraftOptions options{.symbols = chosen};
    for (auto& [symbol, extent] : options.symbols) extent += ragged ? s.random.between(1, 31) : 0;
    for (const std::string& symbol : symbol_names(s.op)) options.symbols.try_emplace(symbol, rest);
    Step step = s.draft({}, options);
    step.data = data;
    return Case{step};
  });
}

/// Nothing says which symbol is a length and which a width, so each takes each part.
void add_large_symbols(Scenarios& scenarios) {
  const std::vector<std::string> all = symbol_names(scenarios.op);
  for (const std::string& length : all) {
    add_symbols(scenarios, {{length, 1024}}, 2);
    add_symbols(scenarios, {{length, 4096}}, 2, true);
    add_symbols(scenarios, {{length, 65'536}}, 2, true);
    for (const std::string& width : all) {
      if (width == length) continue;
      // As in decoding, where all else is 1; then the other usual widths, one with data far from zero.
      add_symbols(scenarios, {{length, 1024}, {width, 64}}, 1);
      add_symbols(scenarios, {{length, 512}, {width, 128}}, 2);
      add_symbols(scenarios, {{length, 256}, {width, 96}}, 2, false, Data::ramp);
      if (length < width) add_symbols(scenarios, {{length, 128}, {width, 128}}, 2, true);
      // Two lengths and a width, as in prefill. These grow with the cube of the number of symbols.
      if (all.size() > 8) continue;
      for (const std::string& other : all) {
        if (other <= length || other == width) continue;
        add_symbols(scenarios, {{length, 128}, {other, 128}, {width, 64}}, 1);
        if (other < width) add_symbols(scenarios, {{length, 128}, {other, 128}, {width, 128}}, 2);
      }
    }
  }
}

}  // namespace

void add_tile_scenarios(Scenarios& scenarios) {
  multiplies(scenarios.op) ? add_product_tiles(scenarios) : add_matrix_tiles(scenarios);
  add_large_symbols(scenarios);
}

}  // namespace stridecheck::conformance
