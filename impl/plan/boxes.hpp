// Row-major ranges of a strided view, for ops that pair up elements by position and not by index.
#pragma once

#include "stridecheck/core/function_ref.hpp"
#include "stridecheck/core/view.hpp"

namespace stridecheck::plan {

/// Covers positions [first, last) of a view with at most twice its rank of sub-views, in order.
/// `visit` also gets the position at which each begins.
void for_each_box(const View& view, Index first, Index last, FunctionRef<void(const View&, Index)> visit);

/// The same elements in the same row-major order under another shape, if strides can say that.
std::optional<View> view_as(const View& view, const Dims& shape);

/// The same elements in the same row-major order, with the fewest axes.
View with_merged_axes(const View& view);

/// Two views of equal count under one shape, if the strides of either can follow the other's shape.
std::optional<std::pair<View, View>> with_one_shape(const View& a, const View& b);

}  // namespace stridecheck::plan
