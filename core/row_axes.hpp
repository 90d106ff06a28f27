#pragma once

#include "stridecheck/core/op_table.hpp"

namespace stridecheck {

/// A row is the elements of x that are combined: those that differ only along these axes.
/// For group_norm, a row takes only its group's part of axis 1.
class RowAxes {
 public:
  /// For a valid reduction, softmax or norm.
  RowAxes(const Op& op, const Attributes& attributes, int rank);

  bool has(int axis) const { return (bits_ >> axis & 1U) != 0; }

 private:
  unsigned bits_ = 0;
};

/// How x divides into rows.
struct RowShapes {
  RowShapes(const Op& op, const Attributes& attributes, const Dims& shape);

  Dims count;   ///< Of rows, along each axis.
  Dims extent;  ///< Of one row.
};

}  // namespace stridecheck
