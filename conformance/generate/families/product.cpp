// matmul and linear.
#include "stridecheck/conformance/generate/families/family.hpp"
#include "stridecheck/conformance/generate/shapes.hpp"
#include "stridecheck/reference/checksums.hpp"

namespace stridecheck::conformance {
namespace {

Dims factor(Draft& d, Dims batch, Index rows, Index columns) {
  if (d.options.broadcast) {
    for (Index& extent : batch) extent = d.random.one_in(3) ? 1 : extent;
    if (!batch.empty() && d.random.one_in(3)) batch.erase(0);
  }
  batch.push_back(rows);
  batch.push_back(columns);
  return batch;
}

/// A negative one wraps where the dtype has no sign.
Scalar integer_scale(Index value, DType dtype) {
  return value < lowest_integer(dtype) ? highest_integer(dtype) + 1 + value : value;
}

/// Three of the shape's extents become M, N and K, and the rest the batch.
void draw_product(Draft& d) {
  const int rank = d.shape.size();
  Index depth = 0;
  if (d.options.along) {
    depth = d.shape[*d.options.along];
    d.shape.erase(*d.options.along);
  }
  const int wanted = d.options.along ? 2 : 3;
  while (d.shape.size() < wanted) {
    d.shape.push_back(d.random.between(1, std::clamp<Index>(100'000 / (volume(d.shape) + depth + 1), 2, 20)));
  }
  Dims sides(d.shape.end() - wanted, d.shape.end());
  Dims batch(d.shape.begin(), d.shape.end() - wanted);
  if (rank <= 3 && volume(sides) < 2000 && !d.options.along && d.random.one_in(2)) {
    batch.push_back(d.random.between(2, 3));
  }
  for (int turn = d.options.variant ? *d.options.variant % 3 : d.random.below(3); turn > 0; --turn) {
    std::rotate(sides.begin(), sides.begin() + 1, sides.end());
  }
  if (!d.options.along) depth = sides[2];

  const bool linear = d.step.op->id == OpId::linear;
  Dims a = factor(d, batch, sides[0], depth);
  if (rank == 0 || (d.options.broadcast && d.random.one_in(5))) a = {depth};
  d.add(linear ? "x" : "a", a);
  if (linear) {
    d.add("weight", {sides[1], depth});
    d.add_optional_inputs({sides[1]});
    return;
  }
  const bool vector = rank == 0 || (d.options.broadcast && d.random.one_in(5));
  d.add("b", vector ? Dims{depth} : factor(d, batch, depth, sides[1]));
  if (d.random.one_in(4)) {
    d.step.attributes.alpha = is_float(d.step.dtype) ? Scalar(d.random.pick({-1.0, 2.0, 0.3}))
                                                     : integer_scale(d.random.pick({-1, 3}), d.step.dtype);
  }
  if (d.random.one_in(4)) {
    d.step.attributes.beta = is_float(d.step.dtype) ? Scalar(d.random.pick({1.0, -2.0, 0.7}))
                                                    : integer_scale(d.random.pick({1, -2}), d.step.dtype);
  }
}

void link_product(Dimensions& d) {
  const bool linear = d.step.op->id == OpId::linear;
  const int batch_rank = d.rank(d.out()) - (d.rank(0) > 1 ? 1 : 0) - (d.rank(1) > 1 ? 1 : 0);
  for (int axis = 0; axis < batch_rank; ++axis) {
    d.begin(d.step.outputs[0].shape[axis]);
    for (const std::size_t i : {0, 1}) d.use(i, axis - batch_rank + d.rank(i) - 2);
    d.use(d.out(), axis);
  }
  if (d.rank(0) > 1) {
    d.begin(d.step.outputs[0].shape[batch_rank], "m");
    d.use(0, d.rank(0) - 2);
    d.use(d.out(), batch_rank);
  }
  if (d.rank(1) > 1) {
    d.begin(d.step.outputs[0].shape.back(), "n");
    for (std::size_t i = 1; i < d.out(); ++i) d.use(i, linear ? 0 : d.rank(1) - 1);
    d.use(d.out(), d.rank(d.out()) - 1);
  }
  d.begin(d.step.inputs[0].shape.back(), "k");
  d.use(0, d.rank(0) - 1);
  d.use(1, linear ? 1 : std::max(d.rank(1) - 2, 0));
}

enum class Sharing : std::uint8_t { none, vector_a, vector_b, shared_b, shared_a, part_of_batch };

std::vector<Level> product_forms(const Op& op) {
  if (op.id == OpId::linear) return {{"x a matrix", 10}, {"x a vector", 1}};
  return {{"a matrix each", 10},      {"a a vector", 1},
          {"b a vector", 1},          {"one b for the batch", 3},
          {"one a for the batch", 1}, {"matrices shared by part of the batch", 2}};
}

Outline product_outline(const Step& step) {
  const Dims& a = step.inputs[0].shape;
  const Dims& b = step.inputs[1].shape;
  const Dims& out = step.outputs[0].shape;
  const auto matrices = [](const Dims& shape, int inner) {
    return volume({shape.begin(), shape.end() - std::min(inner, shape.size())});
  };
  const int inner = (a.size() > 1 ? 1 : 0) + (b.size() > 1 ? 1 : 0);
  const Index batch = matrices(out, inner);
  Sharing form = Sharing::part_of_batch;
  if (inner < 2) {
    form = a.size() == 1 ? Sharing::vector_a : Sharing::vector_b;
  } else if (step.op->id == OpId::linear || (matrices(a, 2) == batch && matrices(b, 2) == batch)) {
    form = Sharing::none;
  } else if (matrices(a, 2) == 1 || matrices(b, 2) == 1) {
    form = matrices(b, 2) == 1 ? Sharing::shared_b : Sharing::shared_a;
  }
  return {std::max(a.size(), b.size()),
          static_cast<int>(form),
          {batch, a.size() > 1 ? a[a.size() - 2] : 1, b.size() > 1 ? out.back() : 1, a.back()}};
}

Step draw_product_outline(const Op& op, Typing typing, const Outline& outline, const DraftOptions& options,
                          Random& random) {
  using enum Sharing;
  const auto form = static_cast<Sharing>(outline.form);
  const Sides& sides = outline.sides;
  const int least = form == part_of_batch ? 2 : (sides[0] == 1 ? 0 : 1);
  const Dims batch = shapes::spread(sides[0], std::max(outline.rank - 2, least), random);
  const auto matrices = [&](bool is_shared, Index rows, Index columns) {
    Dims shape = is_shared ? Dims::filled(random.one_in(3) ? batch.size() : 0, 1) : batch;
    shape.push_back(rows);
    shape.push_back(columns);
    return shape;
  };
  Step step = draft(op, typing, {1, 1, 1}, options, random);
  change_shape(step.inputs[0],
               form == vector_a ? Dims{sides[3]} : matrices(form == shared_a, sides[1], sides[3]));
  Dims b = form == vector_b || (form == vector_a && outline.rank == 1)
               ? Dims{sides[3]}
               : matrices(form == shared_b, sides[3], sides[2]);
  if (form == part_of_batch) b[random.below(batch.size())] = 1;
  change_shape(step.inputs[1], op.id == OpId::linear ? Dims{sides[2], sides[3]} : b);
  if (step.inputs.size() > 2) change_shape(step.inputs[2], {sides[2]});
  return step;
}

/// Multiply-adds count for less once checksums can judge them.
double product_size(const Op& /*op*/, const Sides& sides) {
  const auto side = [&](int i) { return static_cast<double>(sides[i]); };
  const double operations = side(0) * side(1) * side(2) * side(3);
  return std::max(side(0) * std::max({side(1) * side(2), side(1) * side(3), side(2) * side(3)}),
                  std::min(operations, reference::least_sampled_operations) / 64 + operations / 1200);
}

constexpr std::array<std::string_view, 3> product_dimensions{"m", "n", "k"};

std::vector<std::string> product_sides(const Op& /*op*/) { return {"the batch", "M", "N", "K"}; }

}  // namespace

const FamilyRules product_rules{
    {product_sides, product_forms, product_outline, draw_product_outline, product_size},
    draw_product,
    link_product,
    [](const Op&, DType) { return 3; },
    resize_axes,
    [](Step&) {},
    product_dimensions};

}  // namespace stridecheck::conformance
