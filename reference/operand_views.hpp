// The operands of the ops that accumulate, in the form in which their definitions index them.
#pragma once

#include "stridecheck/core/geometry.hpp"
#include "stridecheck/reference/indexing.hpp"

namespace stridecheck::reference {

/// One row of a reduction, softmax or norm. All the views have the row's shape, but a reduction's `out`.
struct RowViews {
  Index number;  ///< In row-major order.
  Dims corner;   ///< The index of its first element in x.
  View x;
  View out;
  std::optional<View> weight;
  std::optional<View> bias;
};

void for_each_row(const Call& call, Part part, FunctionRef<void(const RowViews&)> visit);

/// 1 for a factor that has no scales.
inline double scale_at(const BlockScales& scales, Index row, Index column) {
  if (scales.view.data == nullptr) return 1;
  return float_at(scales.view, {row / scales.block_rows, column / scales.block_columns});
}

/// A matrix product as out = alpha * a * b + beta * addend, all with the same batch axes.
struct ProductViews {
  explicit ProductViews(const Call& call);

  View a;    ///< [batch..., M, K]
  View b;    ///< [batch..., K, N]
  View out;  ///< [batch..., M, N], as is the addend.
  View addend;
  Scalar alpha = 1;
  Scalar beta = 0;
  BlockScales a_scales;
  BlockScales b_scales;
};

}  // namespace stridecheck::reference
