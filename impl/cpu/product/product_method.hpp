#pragma once

#include "stridecheck/impl/cpu/product/word_kernels.hpp"
#include "stridecheck/impl/cpu/tiles/grid.hpp"

namespace stridecheck::cpu {

/// With this many rows or fewer, a product is bound by reading b.
inline constexpr Index few_rows = 12;

/// What the sums are kept in.
inline DType sum_dtype(const plan::Product& product) { return compute_type(product.out_dtype); }

/// Only those for floats can read a narrow b where it lies.
inline const ProductKernels& kernels_for(const plan::Product& product, const Options& options) {
  return product_kernels(
      options.instruction_set,
      product.is_scaled() ? DType::f32 : (is_float(product.dtype) ? product.dtype : product.out_dtype));
}

inline Grid grid_of(const plan::Matrix& matrix) {
  return {matrix.origin, {matrix.row_bytes}, {matrix.column_bytes}};
}

/// Chosen from the whole product, never from a part, so that results do not depend on the threads.
struct ProductMethod {
  enum class Kind : std::uint8_t {
    panels,     ///< Outer products, in the compute type.
    dots,       ///< A few rows by the contiguous columns of b.
    words,      ///< Outer products by the CPU's dot instructions.
    word_dots,  ///< As `dots`, by those instructions.
  };

  ProductMethod(const plan::Product& product, const Options& options);

  Kind kind;
  bool packs_a = true;
  bool packs_b = true;
  bool writes_out = true;           ///< Otherwise the result is built in scratch.
  bool narrows_last_slice = false;  ///< Its kernel rounds the result in scratch, and writes it to out.
  Index depth = 0;                  ///< Of one slice.
  Index block_columns = 0;
  Index panel_columns = 0;
};

std::string to_string(const ProductMethod& method);

}  // namespace stridecheck::cpu
