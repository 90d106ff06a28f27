#include "stridecheck/conformance/generate/families/family.hpp"

namespace stridecheck::conformance {
namespace {

std::vector<OpId> ops_of(Family family, DType dtype) {
  std::vector<OpId> ids;
  for (const Op& op : op_table) {
    if (op.family() == family && op.takes(dtype)) ids.push_back(op.id);
  }
  return ids;
}

std::vector<OpId> inner_ops(const Op& op, DType dtype) {
  return ops_of(op.signature->inputs.size() == 1 ? Family::unary : Family::binary, dtype);
}

int count_elementwise_variants(const Op& op, DType dtype) {
  if (op.has(attribute::to)) return all_dtypes.size();
  if (op.has(attribute::act)) return activations.size();
  if (!op.has(attribute::inner)) return 1;
  return static_cast<int>(ops_of(Family::binary, dtype).size() * inner_ops(op, dtype).size());
}

Scalar ordinary_scalar(DType dtype, Random& random) {
  if (is_float(dtype)) return random.pick({3.0, -7.0, 0.1, 1.7, 8.0});
  const auto value = random.pick<Index>({3, -7, 8, 100});
  return value < lowest_integer(dtype) || value > highest_integer(dtype) ? highest_integer(dtype) : value;
}

Dims with_some_ones(Draft& d, Dims shape) {
  for (Index& extent : shape) extent = d.random.one_in(3) ? 1 : extent;
  return shape;
}

Dims broadcast_source(Draft& d) {
  const Dims shape = with_some_ones(d, d.shape);
  const int dropped = d.random.one_in(2) ? d.random.below(shape.size() + 1) : 0;
  return {shape.begin() + dropped, shape.end()};
}

void draw_same_shapes(Draft& d) {
  const Op& op = *d.step.op;
  Attributes& attributes = d.step.attributes;
  for (const OperandSpec& input : op.signature->inputs) {
    d.add(input.name, d.options.broadcast && op.signature->broadcasts_to_out ? broadcast_source(d) : d.shape);
  }
  if (op.has(attribute::value)) {
    attributes.value = ordinary_scalar(d.step.dtype, d.random);
  }
  if (op.has(attribute::to)) attributes.to = all_dtypes[d.variant(all_dtypes.size())];
  if (op.has(attribute::act)) attributes.act = activations[d.variant(activations.size())];
  if (op.has(attribute::inner)) {
    const std::vector<OpId> outers = ops_of(Family::binary, d.step.dtype);
    const std::vector<OpId> inners = inner_ops(op, d.step.dtype);
    const auto pair = static_cast<std::size_t>(d.variant(variant_count(op, d.step.dtype)));
    attributes.outer = outers[pair % outers.size()];
    attributes.inner = inners[pair / outers.size()];
  }
}

void draw_binary(Draft& d) {
  Dims full = d.shape;
  Dims part = d.shape;
  const int rank = d.shape.size();
  if (d.options.broadcast && rank > 0) {
    const int first = d.random.below(rank + 1);
    const int last = d.random.one_in(2) ? rank : first + d.random.below(rank - first + 1);
    part = with_some_ones(d, {d.shape.begin() + first, d.shape.begin() + last});
    for (int axis = 0; axis < part.size(); ++axis) {
      if (part[axis] != 1 && d.random.one_in(4)) full[first + axis] = 1;
    }
    if (last < rank || d.random.one_in(3)) d.step.attributes.axis = first;
    // An overhang of 1s is allowed, as long as the operand stays the one of lower rank.
    if (d.step.attributes.axis > 1 && last == rank && d.random.one_in(3)) part.push_back(1);
    if (d.random.one_in(2)) std::swap(full, part);
  }
  d.add("a", full);
  d.add("b", part);
}

void draw_elementwise(Draft& d) {
  d.step.op->family() == Family::binary ? draw_binary(d) : draw_same_shapes(d);
  if (d.step.op->signature->broadcasts_to_out) d.add("out", d.shape);
}

void link_elementwise(Dimensions& d) {
  const BoundCall call(d.step);
  const int rank = d.rank(d.out());
  for (int axis = 0; axis < rank; ++axis) {
    d.begin(d.step.outputs[0].shape[axis]);
    for (std::size_t i = 0; i <= d.out(); ++i) d.use(i, axis - first_aligned_axis(*call, d.rank(i), rank));
  }
}

enum class Broadcast : std::uint8_t { none, row, column, one_value, channel, part_of_batch, first, both };

std::vector<Level> broadcast_forms(const Op& op) {
  if (!broadcasts(op)) return {};
  const std::string last(op.signature->inputs.back().name);
  return {{"no broadcasting", 10},
          {last + " one row", 3},
          {last + " one column", 1},
          {last + " one value", 1},
          {last + " one value a channel", 1},
          {last + " shared by part of the batch", 2},
          {"the first input broadcast", 1},
          {"both inputs broadcast", 1}};
}

Broadcast broadcast_of(const Step& step) {
  const Dims& whole = step.outputs[0].shape;
  const BoundCall call(step);
  // A bit for each axis that is longer than 1, the last axis lowest.
  const auto moving = [&](const Dims& shape) {
    const int after = whole.size() - first_aligned_axis(*call, shape.size(), whole.size());
    unsigned bits = 0;
    for (int axis = 0; axis < std::min(shape.size(), after); ++axis)
      bits |= (shape[axis] != 1 ? 1U : 0U) << (after - 1 - axis);
    return bits;
  };
  const unsigned all = moving(whole);
  const unsigned last = moving(step.inputs.back().shape);
  if (step.inputs.size() > 1 && moving(step.inputs[0].shape) != all)
    return last == all ? Broadcast::first : Broadcast::both;
  if (last == all) return Broadcast::none;
  if (last <= 1) return last == 0 ? Broadcast::one_value : Broadcast::row;
  if ((last & 1U) != 0) return Broadcast::part_of_batch;
  return last + 1 == all ? Broadcast::column : Broadcast::channel;
}

Outline elementwise_outline(const Step& step) {
  return matrix_outline(step.outputs[0].shape,
                        step.inputs.empty() ? -1 : static_cast<int>(broadcast_of(step)));
}

Dims broadcast_shape(Dims shape, Broadcast how, Random& random) {
  const int last = shape.size() - 1;
  const int chosen = random.below(std::max(last, 1));
  for (int axis = 0; axis <= last; ++axis) {
    const bool is_kept =
        (how == Broadcast::row && axis == last) || (how == Broadcast::column && axis < last) ||
        (how == Broadcast::channel && axis < last && (axis == 1 || (axis == 0 && last > 2 && chosen == 0))) ||
        (how == Broadcast::part_of_batch &&
         (axis == last || (axis != chosen && (last == 2 || !random.one_in(3)))));
    if (!is_kept) shape[axis] = 1;
  }
  // A bias of [C] is far more usual than one of [1,1,C].
  for (const bool drops = !random.one_in(3); drops && !shape.empty() && shape[0] == 1;) shape.erase(0);
  return shape;
}

Step draw_elementwise_outline(const Op& op, Typing typing, const Outline& outline,
                              const DraftOptions& options, Random& random) {
  using enum Broadcast;
  const auto how = static_cast<Broadcast>(outline.form);
  const Dims shape = matrix_shape(outline, how == channel || how == part_of_batch ? 3 : 1, random);
  Step step = draft(op, typing, shape, options, random);
  if (how == none) return step;
  if (how == first || how == both) {
    const Broadcast of_first = how == both ? column : random.pick({row, column, one_value});
    change_shape(step.inputs.front(), broadcast_shape(shape, of_first, random));
  }
  if (how != first) change_shape(step.inputs.back(), broadcast_shape(shape, how == both ? row : how, random));
  return step;
}

}  // namespace

const FamilyRules elementwise_rules{
    {rows_and_columns, broadcast_forms, elementwise_outline, draw_elementwise_outline},
    draw_elementwise,
    link_elementwise,
    count_elementwise_variants};

}  // namespace stridecheck::conformance
