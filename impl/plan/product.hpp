// matmul, linear and scaled_matmul as one batch of plain matrix products: out = alpha * a * b + beta * out +
// bias.
#pragma once

#include <cstring>

#include "stridecheck/impl/plan/loop_nest.hpp"

namespace stridecheck::plan {

struct Matrix {
  std::byte* origin = nullptr;
  Index row_bytes = 0;  ///< From one row to the next.
  Index column_bytes = 0;

  Matrix from(Index row, Index column) const {
    return {origin + row * row_bytes + column * column_bytes, row_bytes, column_bytes};
  }
  Matrix transposed() const { return {origin, column_bytes, row_bytes}; }
};

/// One f32 for each block of a quantized factor. The origin is null for a factor that is not.
struct Scales {
  float at(Index row, Index column) const {
    float scale = 0;
    std::memcpy(&scale, matrix.from(row / block_rows, column / block_columns).origin, sizeof scale);
    return scale;
  }
  Scales transposed() const { return {matrix.transposed(), block_columns, block_rows}; }

  Matrix matrix;
  Index block_rows = 1;
  Index block_columns = 1;
};

struct Product {
  bool is_scaled() const { return dtypes::quantized.has(dtype) && is_float(out_dtype); }

  DType dtype = DType::f32;
  DType out_dtype = DType::f32;  ///< The same, or a wider one.
  Index m = 0;
  Index n = 0;
  Index k = 0;
  Scalar alpha = 1;
  Scalar beta = 0;
  /// The stride of an axis of extent 1 is one element, whatever the call said.
  Matrix out;
  Matrix a;
  Matrix b;
  Matrix bias;  ///< Null, or broadcast to m by n.
  Scales a_scales;
  Scales b_scales;
  Axes batch;  ///< Its operands are out, a and b.

  /// The same result from the transposes: out' = b' * a'.
  void transpose();
};

/// For a valid call. Batch axes over which b repeats become more rows where the strides allow it.
Product product_of(const Call& call);

}  // namespace stridecheck::plan
