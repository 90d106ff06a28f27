// Attention as models call it, with data on which one misplaced key shows.
#include "stridecheck/conformance/generate/families/family.hpp"
#include "stridecheck/conformance/generate/layouts.hpp"
#include "stridecheck/conformance/generate/scenario.hpp"

namespace stridecheck::conformance {
namespace {

constexpr std::array causal_kinds{Causal::none, Causal::top_left, Causal::bottom_right};

struct Attending {
  Index queries;
  Index keys;
  Data data = Data::normal;
  Attributes attributes = {};
  bool has_mask = false;
  Dims heads = {1, 2, 2};  ///< B, H and G.
  Index head_size = 32;
  Index value_size = head_size;
};

Attributes banded(Causal causal, Index left = -1, Index right = -1) {
  Attributes attributes;
  attributes.causal = causal;
  attributes.window_left = left;
  attributes.window_right = right;
  return attributes;
}

Step draft_attending(Drawing& s, const Attending& call) {
  DraftOptions options{.every_input = call.has_mask};
  options.symbols = {{"b", call.heads[0]}, {"h", call.heads[1]},  {"g", call.heads[2]},  {"l", call.queries},
                     {"s", call.keys},     {"d", call.head_size}, {"e", call.value_size}};
  options.pin_attributes = [&](Attributes& attributes) { attributes = call.attributes; };
  Step step = s.draft({}, options);
  step.data = call.data;
  Step bare = step;
  bare.remove("mask");
  return call.has_mask || (s.domain != nullptr && s.domain->broken_by({bare}) != nullptr) ? step : bare;
}

void add_attending(Scenarios& scenarios, FaultClass fault, const Attending& call, int times = 1) {
  scenarios.add(fault, [=](Drawing& s) { return Case{draft_attending(s, call)}; }, times);
}

/// Each length is on both sides of the usual tiles, and of the lengths from which keys are split.
void add_long_rows(Scenarios& scenarios) {
  for (const Causal causal : causal_kinds) {
    for (const Index length : {130, 256, 515, 1030}) {
      add_attending(scenarios, FaultClass::accumulator,
                    {length, length, Data::probe, banded(causal), false, {1, 1, 1}, 16});
    }
    if (causal == Causal::top_left) continue;
    for (const auto& [queries, keys] :
         {std::pair<Index, Index>{1, 1024}, {1, 4099}, {5, 2500}, {70, 4096}, {2, 16'500}}) {
      add_attending(scenarios, FaultClass::accumulator,
                    {queries, keys, Data::probe, banded(causal), false, {1, 2, 1}, keys < 9000 ? 32 : 64});
    }
  }
  add_attending(scenarios, FaultClass::accumulator, {1, 66'000, Data::probe, {}, false, {1, 1, 1}, 64});
  add_attending(scenarios, FaultClass::accumulator, {20, 1100, Data::probe, {}, true}, 2);
  for (const Index keys : {300, 4100}) {
    for (const Data data : {Data::positive, Data::peak})
      add_attending(scenarios, FaultClass::accumulator, {12, keys, data});
    add_attending(scenarios, FaultClass::cancellation, {3, keys, Data::constant});
  }
}

void add_bands_and_heads(Scenarios& scenarios) {
  for (const auto& [queries, keys] :
       {std::pair<Index, Index>{67, 67}, {17, 150}, {150, 40}, {1, 300}, {192, 192}}) {
    for (const Causal causal : causal_kinds) {
      const Dims heads = queries < 100 ? Dims{2, 6, 2} : Dims{1, 2, 1};
      add_attending(scenarios, FaultClass::index_map,
                    {queries, keys, Data::peak, banded(causal), false, heads});
      scenarios.add(FaultClass::index_map, [=](Drawing& s) {
        const auto left = s.random.pick<Index>({0, 5, 31, 64, 100});
        const auto right = s.random.pick<Index>({-1, -1, 0, 9, 64});
        return Case{draft_attending(
            s, {queries, keys, s.random.pick({Data::probe, Data::peak}), banded(causal, left, right)})};
      });
    }
  }
  for (const Dims& heads : {Dims{3, 4, 4}, {1, 8, 4}, {2, 8, 1}, {1, 14, 2}, {1, 32, 8}, {1, 48, 2}}) {
    for (const Index queries : {1, 9})
      add_attending(scenarios, FaultClass::index_map, {queries, 40, Data::peak, {}, false, heads, 64});
  }
}

/// Decoding and long windows have kernels of their own, each of which must treat every attribute again.
void add_long_contexts(Scenarios& scenarios) {
  for (const Index queries : {1, 4, 70}) {
    for (const Index window : {128, 300, 1023, 4096}) {
      for (const Data data : {Data::probe, Data::peak}) {
        scenarios.add(FaultClass::index_map, [=](Drawing& s) {
          return Case{draft_attending(s, {queries,
                                          window + s.random.between(500, 1000),
                                          data,
                                          banded(Causal::bottom_right, window),
                                          false,
                                          {1, queries < 70 ? 8 : 1, 1},
                                          16})};
        });
      }
    }
    for (const Index keys : {600, 2100, 8300}) {
      Attributes attributes = banded(keys == 2100 ? Causal::none : Causal::bottom_right);
      attributes.softcap = 5;
      attributes.scale = 0.3;
      const Dims heads{1, queries < 70 ? 4 : 1, 1};
      add_attending(scenarios, FaultClass::scalar, {queries, keys, Data::peak, attributes, false, heads, 16});
      if (queries == 70) continue;
      add_attending(scenarios, FaultClass::non_finite,
                    {queries, keys, Data::masked, {}, true, {2, 2, 1}, 16});
      scenarios.add(FaultClass::range, [=](Drawing& s) {
        Step step = draft_attending(s, {queries, keys + 1, Data::offset, {}, false, {1, 8, 2}, 16});
        // A kernel that is asked for no lse can merge its parts in another way.
        if (queries == 1) step.remove("lse");
        return Case{step};
      });
    }
  }
  add_attending(scenarios, FaultClass::index_map,
                {1200, 1200, Data::probe, banded(Causal::top_left, 1024), false, {1, 1, 1}, 16});
}

void add_masks_and_scores(Scenarios& scenarios) {
  for (const Index keys : {40, 300, 1100}) {
    for (const Data data : {Data::masked, Data::edges}) {
      add_attending(scenarios, FaultClass::non_finite, {19, keys, data, {}, true, {2, 2, 2}, 16}, 3);
    }
    add_attending(scenarios, FaultClass::non_finite,
                  {19, keys, Data::masked, banded(Causal::bottom_right), true});
    add_attending(scenarios, FaultClass::non_finite, {9, keys, Data::special, {}, false, {2, 3, 3}, 16});
    for (const Data data : {Data::offset, Data::scaled})
      add_attending(scenarios, FaultClass::range, {13, keys + 1, data, {}, false, {1, 4, 4}});
    add_attending(scenarios, FaultClass::range,
                  {13, keys + 1, Data::offset, banded(Causal::bottom_right), true});
  }
  // Whole tiles of keys lie before a query's window.
  add_attending(scenarios, FaultClass::non_finite,
                {400, 400, Data::normal, banded(Causal::top_left, 20), false, {1, 1, 1}, 16});
  for (const Data data : {Data::normal, Data::peak, Data::masked}) {
    for (const auto& [scale, softcap] : {std::pair{1.0, 0.0}, {0.01, 0.0}, {0.5, 5.0}, {0.25, 50.0}}) {
      Attributes attributes = banded(data == Data::peak ? Causal::top_left : Causal::none);
      attributes.scale = scale;
      attributes.softcap = softcap;
      add_attending(scenarios, FaultClass::scalar, {35, 70, data, attributes, data == Data::masked});
    }
  }
}

void add_model_sizes(Scenarios& scenarios) {
  for (const Causal causal : causal_kinds) {
    for (const Index size : {64, 128}) {
      add_attending(scenarios, FaultClass::combination,
                    {128, 128, Data::normal, banded(causal), false, {1, 2, 2}, size});
      add_attending(scenarios, FaultClass::combination,
                    {64, 256, Data::peak, banded(causal), false, {1, 2, 1}, size});
      add_attending(scenarios, FaultClass::combination,
                    {1, 700, Data::normal, banded(causal), false, {2, 8, 2}, size});
    }
  }
  for (const auto& [head, value] : {std::pair<Index, Index>{40, 40},
                                    {72, 72},
                                    {80, 80},
                                    {96, 96},
                                    {160, 160},
                                    {192, 128},
                                    {256, 256},
                                    {576, 512}}) {
    add_attending(scenarios, FaultClass::tail, {21, 75, Data::normal, {}, false, {1, 2, 2}, head, value});
  }
}

/// [B,L,H,D] in memory, with this many heads to a token and this many tokens to a sequence.
void lay_out_by_token(Operand& operand, Index heads, Index tokens) {
  const Index size = operand.shape[3];
  operand.strides = {tokens * heads * size, size, heads * size, 1};
}

void add_model_layouts(Scenarios& scenarios) {
  enum class Layout : std::uint8_t { by_token, packed, cache, cache_by_token };
  for (const Layout layout : {Layout::by_token, Layout::packed, Layout::cache, Layout::cache_by_token}) {
    for (const Dims& heads : {Dims{2, 3, 3}, {2, 4, 2}}) {
      scenarios.add(FaultClass::input_strides, [=](Drawing& s) {
        const Index keys = s.random.between(65, 90);
        const Index queries = layout >= Layout::cache ? s.random.pick<Index>({1, 1, 4}) : keys;
        Step step = draft_attending(
            s, {queries, keys, Data::normal, banded(s.random.one_in(2) ? Causal::none : Causal::bottom_right),
                false, heads, 64});
        const Dims v = step.inputs[2].shape;
        const Index all_heads = step.inputs[0].shape[1] + 2 * v[1];
        const Index capacity = round_up(v[2] + 1, 128);
        Index offset = 0;
        for (Operand& input : std::span(step.inputs).first(3)) {
          const bool is_cached = layout >= Layout::cache && &input != step.inputs.data();
          if (layout == Layout::packed && input.shape[2] == v[2] && step.inputs[0].shape[3] == v[3]) {
            lay_out_by_token(input, all_heads, v[2]);
            input.storage = "qkv";
            input.offset = std::exchange(offset, offset + input.shape[1] * v[3]);
          } else if (layout == Layout::cache && is_cached) {
            input.strides = row_major_strides({input.shape[0], input.shape[1], capacity, input.shape[3]});
          } else {
            lay_out_by_token(input, input.shape[1], is_cached ? capacity : input.shape[2]);
          }
        }
        if (Operand& out = step.outputs[0]; s.random.one_in(2))
          lay_out_by_token(out, out.shape[1], out.shape[2]);
        return Case{step};
      });
    }
  }
}

}  // namespace

void add_attention_scenarios(Scenarios& scenarios) {
  add_long_rows(scenarios);
  add_bands_and_heads(scenarios);
  add_long_contexts(scenarios);
  add_masks_and_scores(scenarios);
  add_model_sizes(scenarios);
  add_model_layouts(scenarios);
}

}  // namespace stridecheck::conformance
