// scaled_matmul.
#include "stridecheck/conformance/generate/families/family.hpp"
#include "stridecheck/conformance/generate/scenario.hpp"
#include "stridecheck/conformance/generate/shapes.hpp"
#include "stridecheck/core/geometry.hpp"

namespace stridecheck::conformance {
namespace {

constexpr std::array<std::string_view, 6> scaled_dimensions{"m", "n", "k", "block_m", "block_n", "block_k"};

/// M, N and K, and the length of a block along each.
struct Blocking {
  std::array<Index, 3> extents;
  std::array<Index, 3> blocks;

  Index count(int side) const { return std::max<Index>(divide_up(extents[side], blocks[side]), 1); }

  /// Whether the scales' shapes say these blocks.
  bool is_readable(int side) const {
    return count(side) == 1 || block_length(extents[side], count(side)) == blocks[side];
  }

  bool meets(std::span<const Relation> relations) const {
    Binding binding;
    for (std::size_t i = 0; i < scaled_dimensions.size(); ++i)
      binding.symbols.emplace(scaled_dimensions[i], i < 3 ? extents[i] : blocks[i - 3]);
    return std::ranges::all_of(relations, [&](const Relation& relation) { return relation.holds(binding); });
  }

  /// Those of a, b, the scales and the bias.
  std::array<Dims, 5> shapes() const {
    return {Dims{extents[0], extents[2]},
            {extents[2], extents[1]},
            {count(0), count(2)},
            {count(2), count(1)},
            {extents[1]}};
  }
};

Blocking blocking_of(const Step& step) {
  const BoundCall call(step);
  const BlockScales a(*call, 0);
  const BlockScales b(*call, 1);
  return {{step.inputs[0].shape[0], step.inputs[1].shape[1], step.inputs[0].shape[1]},
          {a.block_rows, b.block_columns, std::min(a.block_columns, b.block_rows)}};
}

enum class Span : std::uint8_t { one, block, whole };

struct Scaling {
  const char* name;
  int weight;
  std::array<Span, 3> spans;
};

constexpr std::array scalings{
    Scaling{"a scale for each row and column", 4, {Span::one, Span::one, Span::whole}},
    Scaling{"a scale for each tensor", 3, {Span::whole, Span::whole, Span::whole}},
    Scaling{"groups in a and square blocks in b", 4, {Span::one, Span::block, Span::block}},
    Scaling{"groups in both", 2, {Span::one, Span::one, Span::block}},
    Scaling{"square blocks in both", 1, {Span::block, Span::block, Span::block}},
    Scaling{"one scale for a and one for each column", 1, {Span::whole, Span::one, Span::whole}},
    Scaling{"one scale for each row and one for b", 1, {Span::one, Span::whole, Span::whole}}};

/// A side grows to whole blocks, unless its last one `may_be_short`.
Blocking cut(std::array<Index, 3> extents, const Scaling& scaling, Index block, bool may_be_short) {
  Blocking made{extents, {}};
  for (int side = 0; side < 3; ++side) {
    made.blocks[side] = std::array<Index, 3>{
        1, block, std::max<Index>(extents[side], 1)}[static_cast<int>(scaling.spans[side])];
    if (!may_be_short || made.count(side) == 1 || !made.is_readable(side))
      made.extents[side] = round_up(extents[side], made.blocks[side]);
  }
  return made;
}

/// Only a backend that names its block size can know where a short last block begins.
Blocking draw_blocking(Draft& d, std::array<Index, 3> extents) {
  const auto form = d.options.symbols.find("form");
  const auto some_scaling = [&] {
    return scalings[form != d.options.symbols.end() ? form->second : d.random.below(scalings.size())];
  };
  Index block = d.random.pick<Index>({128, 128, 32});
  while (block > 2 && 2 * block > extents[2]) block /= 2;
  Scaling scaling = some_scaling();
  const Blocking usual = cut(extents, scaling, block, false);
  for (int tries = 0; tries < 40 && !d.options.relations.empty(); ++tries) {
    const bool is_named = !cut(extents, scaling, block + 1, false).meets(d.options.relations);
    const Blocking made = cut(extents, scaling, block, is_named && d.random.one_in(2));
    if (made.meets(d.options.relations)) return made;
    scaling = some_scaling();
    block = d.random.pick<Index>({128, 64, 32, 16});
  }
  return usual;
}

/// The last three extents become M, N and K, in some order.
void draw_scaled_product(Draft& d) {
  const bool has_depth = d.options.along.has_value();
  const Index depth = d.options.along ? d.shape[*d.options.along] : 0;
  if (d.options.along) d.shape.erase(*d.options.along);
  while (d.shape.size() < (has_depth ? 2 : 3)) {
    d.shape.push_back(d.random.between(1, std::clamp<Index>(100'000 / (volume(d.shape) + depth + 1), 2, 20)));
  }
  if (has_depth) d.shape.push_back(depth);
  std::array<Index, 3> extents{};
  std::copy(d.shape.end() - 3, d.shape.end(), extents.begin());
  if (volume(d.shape) == 0 && std::ranges::count(extents, 0) == 0) extents[0] = 0;
  if (!has_depth) std::rotate(extents.begin(), extents.begin() + d.variant(3), extents.end());
  const std::array<Dims, 5> shapes = draw_blocking(d, extents).shapes();
  for (std::size_t i = 0; i < 4; ++i) d.add(d.step.op->signature->inputs[i].name, shapes[i]);
  d.add_optional_inputs(shapes[4]);
}

void link_scaled_product(Dimensions& d) {
  const Blocking of = blocking_of(d.step);
  d.begin(of.extents[0], "m");
  for (const std::size_t i : {std::size_t{0}, d.out()}) d.use(i, 0);
  d.begin(of.extents[1], "n");
  for (const std::size_t i : {std::size_t{1}, d.out()}) d.use(i, 1);
  if (d.out() > 4) d.use(4, 0);
  d.begin(of.extents[2], "k");
  d.use(0, 1);
  d.use(1, 0);
  for (int side = 0; side < 3; ++side) d.begin(of.blocks[side], std::string(scaled_dimensions[3 + side]));
}

bool resize_scaled_product(Step& step, const Dimension& dimension, Index extent) {
  Blocking of = blocking_of(step);
  const auto number =
      static_cast<int>(std::ranges::find(scaled_dimensions, dimension.name) - scaled_dimensions.begin());
  Index& length = of.extents[number % 3];
  Index& block = of.blocks[number % 3];
  if (number < 3) {
    if (length <= block && (number == 2 || length != 1)) {
      block = std::max<Index>(extent, 1);
    } else if (length % block == 0) {
      block = std::gcd(block, extent);
    }
    length = extent;
  } else {
    if (extent < 1 || (length % extent != 0 && extent < block)) return false;
    block = extent;
    length = round_up(length, extent);
  }
  const std::array<Dims, 5> shapes = of.shapes();
  for (std::size_t i = 0; i < step.inputs.size(); ++i) change_shape(step.inputs[i], shapes[i]);
  return of.is_readable(number % 3);
}

Outline scaled_product_outline(const Step& step) {
  const Blocking of = blocking_of(step);
  const auto* found = std::ranges::find_if(scalings, [&](const Scaling& scaling) {
    return cut(of.extents, scaling, of.blocks[2], true).blocks == of.blocks;
  });
  return {2,
          found == scalings.end() ? -1 : static_cast<int>(found - scalings.begin()),
          {of.extents[0], of.extents[1], of.extents[2]}};
}

Step draw_scaled_product_outline(const Op& op, Typing typing, const Outline& outline,
                                 const DraftOptions& given, Random& random) {
  DraftOptions options = given;
  options.variant = 0;
  options.symbols = {{"form", outline.form}};
  return draft(op, typing, {outline.sides[0], outline.sides[1], outline.sides[2]}, options, random);
}

std::vector<Level> scaled_product_forms(const Op& /*op*/) {
  std::vector<Level> forms;
  for (const Scaling& scaling : scalings) forms.push_back({scaling.name, scaling.weight});
  return forms;
}

/// Several blocks of 128 on each side, with b as weights lie.
void add_block_scenarios(Scenarios& scenarios) {
  for (Index form = 0; form < std::ssize(scalings); ++form) {
    for (const Index rows : {1, 7, 130}) {
      scenarios.add(FaultClass::index_map, [=](Drawing& s) {
        Step step = s.draft({rows, s.random.pick<Index>({256, 321}), s.random.pick<Index>({256, 384, 449})},
                            {.variant = 0, .symbols = {{"form", form}}});
        if (Operand& b = step.inputs[1]; s.random.one_in(2)) b.strides = {1, b.shape[0]};
        // Libraries for fp8 keep their scales by column.
        for (Operand& scales : std::span(step.inputs).subspan(2, 2)) {
          if (s.random.one_in(3)) scales.strides = {1, scales.shape[0]};
        }
        return Case{step};
      });
    }
  }
}

}  // namespace

const FamilyRules scaled_product_rules{
    {[](const Op&) { return std::vector<std::string>{"M", "N", "K"}; }, scaled_product_forms,
     scaled_product_outline, draw_scaled_product_outline,
     [](const Op& op, const Sides& sides) {
       return product_rules.outline.size(op, {1, sides[0], sides[1], sides[2]});
     },
     [](Random& random) {
       return std::vector<Sides>{{1024, 2048, random.pick<Index>({4096, 7168})}, {3, 4096, 4608}};
     }},
    draw_scaled_product,
    link_scaled_product,
    [](const Op&, DType) { return 3; },
    resize_scaled_product,
    [](Step&) {},
    scaled_dimensions,
    add_block_scenarios};

}  // namespace stridecheck::conformance
