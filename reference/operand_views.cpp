#include "stridecheck/reference/operand_views.hpp"

#include "stridecheck/core/row_axes.hpp"

namespace stridecheck::reference {
namespace {

void add_unit_axis(View& view, int position) {
  view.shape.insert(position, 1);
  view.strides.insert(position, 0);
}

}  // namespace

void for_each_row(const Call& call, Part part, FunctionRef<void(const RowViews&)> visit) {
  const View& x = call.inputs.front();
  const RowShapes shapes(*call.op, call.attributes, x.shape);
  const auto parameter = [&](std::string_view name) -> std::optional<View> {
    const View* given = call.find_input(name);
    if (given == nullptr) return std::nullopt;
    return stretch(*given, x.shape, call.op->id == OpId::group_norm ? 1 : x.rank() - given->rank());
  };
  const std::optional<View> weight = parameter("weight");
  const std::optional<View> bias = parameter("bias");
  for_each_index(shapes.count, part, [&](Index number, Dims corner) {
    for (int axis = 0; axis < corner.size(); ++axis) corner[axis] *= std::max<Index>(shapes.extent[axis], 1);
    const auto row_of = [&](const View& view) {
      return View{address_of(view, corner), view.dtype, shapes.extent, view.strides};
    };
    visit({number, corner, row_of(x), row_of(call.out),
           weight ? std::optional(row_of(*weight)) : std::nullopt,
           bias ? std::optional(row_of(*bias)) : std::nullopt});
  });
}

ProductViews::ProductViews(const Call& call) : a(call.inputs[0]), b(call.inputs[1]), out(call.out) {
  if (call.op->id == OpId::linear) {
    b.shape = {b.shape[1], b.shape[0]};
    b.strides = {b.strides[1], b.strides[0]};
  } else if (call.op->id == OpId::scaled_matmul) {
    a_scales = {call, 0};
    b_scales = {call, 1};
  } else {
    alpha = call.attributes.alpha;
    beta = call.attributes.beta;
  }
  if (b.rank() == 1) {
    add_unit_axis(b, 1);
    add_unit_axis(out, out.rank());
  }
  if (a.rank() == 1) {
    add_unit_axis(a, 0);
    add_unit_axis(out, out.rank() - 1);
  }
  const int rank = out.rank();
  for (View* factor : {&a, &b}) {
    Dims shape = out.shape;
    shape[rank - 2] = factor->shape[factor->rank() - 2];
    shape[rank - 1] = factor->shape.back();
    *factor = stretch(*factor, shape, rank - factor->rank());
  }
  addend = out;
  if (const View* bias = call.find_input("bias")) {
    addend = stretch(*bias, out.shape, rank - 1);
    beta = 1;
  }
}

}  // namespace stridecheck::reference
