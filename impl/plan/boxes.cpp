#include "stridecheck/impl/plan/boxes.hpp"

namespace stridecheck::plan {

void for_each_box(const View& view, Index first, Index last, FunctionRef<void(const View&, Index)> visit) {
  const Dims blocks = row_major_strides(view.shape);
  while (first < last) {
    // Fix the outer axes until one is reached along which whole blocks can be taken.
    View box = view;
    for (int axis = 0; axis < view.rank(); ++axis) {
      const Index index = first / blocks[axis] % view.shape[axis];
      const Index whole = first % blocks[axis] == 0 ? (last - first) / blocks[axis] : 0;
      box = slice(box, axis, index, std::clamp<Index>(whole, 1, view.shape[axis] - index));
      if (whole > 0) break;
    }
    visit(box, first);
    first += box.count();
  }
}

View with_merged_axes(const View& view) {
  View merged{view.data, view.dtype, {}, {}};
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.shape[axis] == 1) continue;
    if (merged.rank() > 0 && merged.strides.back() == view.strides[axis] * view.shape[axis]) {
      merged.shape.back() *= view.shape[axis];
      merged.strides.back() = view.strides[axis];
    } else {
      merged.shape.push_back(view.shape[axis]);
      merged.strides.push_back(view.strides[axis]);
    }
  }
  return merged;
}

std::optional<View> view_as(const View& view, const Dims& shape) {
  View result = dense_view(view.data, view.dtype, shape);
  if (view.count() == 0) return result;
  const View merged = with_merged_axes(view);
  int source = merged.rank();
  Index left = 1;  // Of the source axis that is being divided up.
  Index stride = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    if (shape[axis] == 1) continue;
    if (left == 1) {
      --source;
      left = merged.shape[source];
      stride = merged.strides[source];
    }
    if (left % shape[axis] != 0) return std::nullopt;
    result.strides[axis] = stride;
    left /= shape[axis];
    stride *= shape[axis];
  }
  return result;
}

std::optional<std::pair<View, View>> with_one_shape(const View& a, const View& b) {
  const View first = with_merged_axes(a);
  const View second = with_merged_axes(b);
  if (const std::optional<View> reshaped = view_as(first, second.shape)) return {{*reshaped, second}};
  if (const std::optional<View> reshaped = view_as(second, first.shape)) return {{first, *reshaped}};
  return std::nullopt;
}

}  // namespace stridecheck::plan
