#include "stridecheck/core/row_axes.hpp"

namespace stridecheck {

RowAxes::RowAxes(const Op& op, const Attributes& attributes, int rank) {
  if (op.id == OpId::group_norm) {
    bits_ = ~1U;
  } else if (op.family() != Family::reduction) {
    bits_ = (op.family() == Family::norm ? ~0U : 1U) << from_front(attributes.axis, rank);
  } else if (attributes.axes) {
    for (const Index axis : *attributes.axes) bits_ |= 1U << from_front(axis, rank);
  } else {
    bits_ = ~0U;
  }
}

RowShapes::RowShapes(const Op& op, const Attributes& attributes, const Dims& shape)
    : count(shape), extent(shape) {
  const RowAxes axes(op, attributes, shape.size());
  for (int axis = 0; axis < shape.size(); ++axis) (axes.has(axis) ? count : extent)[axis] = 1;
  if (op.id == OpId::group_norm) {
    count[1] = attributes.groups;
    extent[1] /= attributes.groups;
  }
}

}  // namespace stridecheck
