#include "stridecheck/conformance/generate/families/family.hpp"
#include "stridecheck/conformance/generate/shapes.hpp"

namespace stridecheck::conformance {
namespace {

enum Extent : std::uint8_t { batch, heads, key_heads, queries, keys, head_size, value_size };
constexpr std::array<std::string_view, 7> attention_dimensions{"b", "h", "g", "l", "s", "d", "e"};
using Extents = std::array<Index, attention_dimensions.size()>;

/// The dimensions of q, k, v, the mask, out and lse.
const std::map<std::string_view, std::vector<Extent>>& axes_of_operands() {
  static const std::map<std::string_view, std::vector<Extent>> axes{
      {"q", {batch, heads, queries, head_size}},    {"k", {batch, key_heads, keys, head_size}},
      {"v", {batch, key_heads, keys, value_size}},  {"mask", {batch, heads, queries, keys}},
      {"out", {batch, heads, queries, value_size}}, {"lse", {batch, heads, queries}}};
  return axes;
}

Extents extents_of(const Step& step) {
  const Dims& q = step.inputs[0].shape;
  const Dims& v = step.inputs[2].shape;
  return {q[0], q[1], v[1], q[2], v[2], q[3], v[3]};
}

Dims whole_shape(std::string_view operand, const Extents& of) {
  Dims shape;
  for (const Extent axis : axes_of_operands().at(operand)) shape.push_back(of[axis]);
  return shape;
}

Index some_divisor(Index number, Random& random) {
  return number == 0 ? 1 : std::gcd(number, random.pick<Index>({2, 2, 3, 4, 6}));
}

/// The last two extents of the shape are two of L, S and D, and the others the batch and the heads.
Extents extents_around(Draft& d) {
  const Dims four = shapes::with_rank(d.shape, 4);
  Extents of{four[0], four[1], four[1], four[2], four[3]};
  if (d.shape.size() < 4 && volume(four) < 4096) of[batch] = d.random.between(1, 2);
  if (d.shape.size() < 3 && volume(four) < 4096) of[heads] = d.random.pick<Index>({1, 2, 4, 6});
  const Index room =
      std::max<Index>(400'000 / std::max<Index>(of[batch] * of[heads] * four[2] * four[3], 1), 1);
  const int variant = d.variant(3);
  if (variant == 2) std::swap(of[queries], of[keys]);
  if (variant == 0 && four[3] <= 512) {
    of[head_size] = four[3];
    of[keys] = std::min(d.random.one_in(2) && four[2] > 0 ? four[2] : d.random.between(2, 70), room);
  } else {
    of[head_size] =
        std::min(d.random.one_in(2) ? d.random.between(2, 20) : d.random.pick<Index>({8, 16, 32}), room);
  }
  of[value_size] =
      d.random.one_in(5) ? d.random.between(1, std::min<Index>(2 * of[head_size] + 1, 40)) : of[head_size];
  of[key_heads] = d.random.one_in(2) ? of[heads] : of[heads] / some_divisor(of[heads], d.random);
  return of;
}

void draw_attention_attributes(Draft& d) {
  Attributes& attributes = d.step.attributes;
  attributes.causal = d.random.pick({Causal::none, Causal::none, Causal::top_left, Causal::bottom_right});
  if (d.random.one_in(4)) attributes.scale = d.random.pick({1.0, 0.3, 0.015625});
  if (d.random.one_in(8)) attributes.window_left = d.random.pick<Index>({0, 2, 7, 16, 100});
  if (d.random.one_in(12)) attributes.window_right = d.random.pick<Index>({0, 3, 20});
  if (d.random.one_in(10)) attributes.softcap = d.random.pick({2.0, 30.0});
  d.pin_attributes();
}

Dims mask_shape(const Extents& of, Random& random) {
  Dims shape = whole_shape("mask", of);
  // A bit for each axis that it varies on: for padding, one pattern for all, one for each sequence or head.
  const int varying = random.pick({0b1001, 0b0011, 0b0011, 0b1011, 0b0111, 0b1111, 0b1111, random.below(16)});
  for (int axis = 0; axis < 4; ++axis) shape[axis] = (varying >> (3 - axis) & 1) != 0 ? shape[axis] : 1;
  while (shape.size() > 2 && shape[0] == 1 && random.one_in(2)) shape.erase(0);
  return shape;
}

void draw_attention(Draft& d) {
  Extents of = extents_around(d);
  for (std::size_t i = 0; i < of.size(); ++i) {
    const auto chosen = d.options.symbols.find(std::string(attention_dimensions[i]));
    if (chosen != d.options.symbols.end()) of[i] = chosen->second;
  }
  draw_attention_attributes(d);
  for (const char* name : {"q", "k", "v"}) d.add(name, whole_shape(name, of));
  if (d.options.every_input || d.random.one_in(3)) d.add("mask", mask_shape(of, d.random));
  d.add("out", whole_shape("out", of));
  if (d.options.every_input || d.random.one_in(2)) d.add("lse", whole_shape("lse", of));
}

void link_attention(Dimensions& d) {
  const Extents of = extents_of(d.step);
  for (std::size_t dimension = 0; dimension < of.size(); ++dimension) {
    d.begin(of[dimension], std::string(attention_dimensions[dimension]));
    for (std::size_t i = 0; i < d.step.operand_count(); ++i) {
      const std::vector<Extent>& axes = axes_of_operands().at(d.step.operand(i).name());
      const auto found = std::ranges::find(axes, dimension);
      if (found != axes.end()) d.use(i, d.rank(i) - static_cast<int>(axes.end() - found));
    }
  }
}

/// Sizes that were equal stay so, if a model would keep them so.
bool resize_attention(Step& step, const Dimension& dimension, Index extent) {
  const Extents before = extents_of(step);
  Extents of = before;
  const auto changed = std::ranges::find(attention_dimensions, dimension.name) - attention_dimensions.begin();
  of[changed] = extent;
  if (changed == head_size && before[head_size] == before[value_size]) of[value_size] = extent;
  if (changed == heads)
    of[key_heads] = before[heads] == before[key_heads] ? extent : std::gcd(extent, of[key_heads]);
  if (changed == key_heads) of[heads] = extent == 0 ? 0 : round_up(of[heads], extent);
  for (Operand& input : step.inputs) {
    const Dims old = whole_shape(input.name(), before);
    const Dims whole = whole_shape(input.name(), of);
    Dims shape = input.shape;
    for (int back = 1; back <= shape.size(); ++back) {
      if (shape[shape.size() - back] == old[4 - back]) shape[shape.size() - back] = whole[4 - back];
    }
    change_shape(input, shape);
  }
  return true;
}

std::vector<Level> attention_forms(const Op& /*op*/) {
  return {
      {"as many key heads as heads", 6}, {"grouped heads", 5}, {"one key head", 2}, {"E other than D", 1}};
}

Outline attention_outline(const Step& step) {
  const Extents of = extents_of(step);
  const int grouping = of[heads] == of[key_heads] ? 0 : (of[key_heads] > 1 ? 1 : 2);
  return {4,
          of[head_size] != of[value_size] ? 3 : grouping,
          {of[batch] * of[heads], of[queries], of[keys], of[head_size]}};
}

Step draw_attention_outline(const Op& op, Typing typing, const Outline& outline, const DraftOptions& given,
                            Random& random) {
  const Sides& sides = outline.sides;
  const Dims outer = shapes::spread(sides[0], 2, random);
  const Index group = some_divisor(outer[1], random);
  // Self-attention has as many keys as queries.
  const bool is_square = sides[2] <= 2 * sides[1] && sides[1] <= 2 * sides[2] && random.one_in(2);
  const Index other_size =
      sides[3] > 1 && random.one_in(2) ? sides[3] * 2 / 3 : sides[3] + random.pick({1, 8, 16});
  DraftOptions options = given;
  options.symbols = {{"b", outer[0]},
                     {"h", outer[1]},
                     {"g", std::array<Index, 4>{outer[1], outer[1] / group, 1, outer[1]}[outline.form]},
                     {"l", sides[1]},
                     {"s", sides[is_square ? 1 : 2]},
                     {"d", sides[3]},
                     {"e", outline.form == 3 ? other_size : sides[3]}};
  return draft(op, typing, {}, options, random);
}

double attention_size(const Op& /*op*/, const Sides& sides) {
  const auto side = [&](int i) { return static_cast<double>(sides[i]); };
  return side(0) * std::max((side(1) + side(2)) * side(3), side(1) * side(2) * (0.5 + side(3) / 50));
}

std::vector<Sides> largest_attention(Random& random) {
  const Index tokens = random.pick<Index>({2048, 2304, 2100});
  return {{2, tokens, tokens, 64}, {8, 1, random.between(16'385, 17'000), 128}};
}

}  // namespace

const FamilyRules attention_rules{
    {[](const Op&) { return std::vector<std::string>{"B*H", "L", "S", "D"}; }, attention_forms,
     attention_outline, draw_attention_outline, attention_size, largest_attention},
    draw_attention,
    link_attention,
    [](const Op&, DType) { return 3; },
    resize_attention,
    [](Step&) {},
    attention_dimensions,
    add_attention_scenarios};

}  // namespace stridecheck::conformance
