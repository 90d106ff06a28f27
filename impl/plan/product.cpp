#include "stridecheck/impl/plan/product.hpp"

#include "stridecheck/core/geometry.hpp"

#include <tuple>

namespace stridecheck::plan {
namespace {

Matrix matrix_of(const View& view, int row_axis, int column_axis) {
  return {view.bytes(), stride_bytes(view, row_axis), stride_bytes(view, column_axis)};
}

void fold_batch_into_rows(Product& product) {
  for (int i = 0; i < product.batch.size(); ++i) {
    const Axis axis = product.batch[i];
    if (axis.stride_bytes[2] != 0) continue;
    if (product.m == 1) {
      product.out.row_bytes = axis.stride_bytes[0];
      product.a.row_bytes = axis.stride_bytes[1];
    } else if (axis.stride_bytes[0] != product.m * product.out.row_bytes ||
               axis.stride_bytes[1] != product.m * product.a.row_bytes) {
      continue;
    }
    product.m *= axis.extent;
    product.batch.erase(i--);
  }
}

}  // namespace

void Product::transpose() {
  std::swap(m, n);
  std::swap(a, b);
  a_scales = std::exchange(b_scales, a_scales.transposed()).transposed();
  for (Matrix* matrix : {&out, &a, &b, &bias}) *matrix = matrix->transposed();
  for (Axis& axis : batch) std::swap(axis.stride_bytes[1], axis.stride_bytes[2]);
}

Product product_of(const Call& call) {
  const View& out = call.out;
  const View& a = call.inputs[0];
  const View& b = call.inputs[1];
  const bool linear = call.op->id == OpId::linear;
  const bool has_rows = a.rank() > 1;
  const bool has_columns = b.rank() > 1;
  const int batch_rank = out.rank() - (has_rows ? 1 : 0) - (has_columns ? 1 : 0);

  Product product;
  product.dtype = a.dtype;
  product.out_dtype = out.dtype;
  product.m = has_rows ? out.shape[batch_rank] : 1;
  product.n = has_columns ? out.shape.back() : 1;
  product.k = a.shape.back();
  product.out = matrix_of(out, has_rows ? batch_rank : -1, has_columns ? out.rank() - 1 : -1);
  product.a = matrix_of(a, a.rank() - 2, a.rank() - 1);
  product.b = has_columns ? matrix_of(b, b.rank() - 2, b.rank() - 1) : matrix_of(b, 0, -1);
  if (linear) {
    product.b = product.b.transposed();
  } else if (call.op->id == OpId::scaled_matmul) {
    const auto scales = [](const BlockScales& of) {
      return Scales{matrix_of(of.view, 0, 1), of.block_rows, of.block_columns};
    };
    product.a_scales = scales({call, 0});
    product.b_scales = scales({call, 1});
  } else {
    product.alpha = product.k == 0 ? 0 : call.attributes.alpha;
    product.beta = call.attributes.beta;
  }
  if (const View* bias = call.find_input("bias")) product.bias = matrix_of(*bias, -1, 0);
  for (int axis = batch_rank - 1; axis >= 0; --axis) {
    const auto batch_stride = [&](const View& view) {
      return stride_bytes(view, axis - batch_rank + view.rank() - 2);
    };
    product.batch.push_back({out.shape[axis], {stride_bytes(out, axis), batch_stride(a), batch_stride(b)}});
  }
  merge_neighbours(product.batch);
  fold_batch_into_rows(product);

  const Index size = a.element_bytes();
  if (product.m == 1)
    std::tie(product.out.row_bytes, product.a.row_bytes) = std::pair(out.element_bytes(), size);
  if (product.n == 1)
    std::tie(product.out.column_bytes, product.b.column_bytes) = std::pair(out.element_bytes(), size);
  if (product.k == 1) product.a.column_bytes = product.b.row_bytes = size;
  return product;
}

}  // namespace stridecheck::plan
