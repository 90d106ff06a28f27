#include "stridecheck/impl/cpu/product/product_method.hpp"

#include <cmath>

namespace stridecheck::cpu {
namespace {

using Kind = ProductMethod::Kind;

Kind kind_for(const plan::Product& product, const Options& options) {
  const ProductKernels& kernels = kernels_for(product, options);
  const bool has_words = product.k > 0 && word_kernels(options.instruction_set, product) != nullptr;
  // Long dots repay the sums across their lanes for a few more rows.
  const Index most_rows =
      has_words && product.k >= 2 * options.tuning.product_depth ? few_rows + tile_rows : few_rows;
  if (product.m <= most_rows && kernels.dots != nullptr && !product.is_scaled() &&
      product.b.row_bytes == bytes_of(product.dtype) && product.k >= 4 * kernels.vector_lanes) {
    return has_words ? Kind::word_dots : Kind::dots;
  }
  return has_words ? Kind::words : Kind::panels;
}

}  // namespace

ProductMethod::ProductMethod(const plan::Product& product, const Options& options)
    : kind(kind_for(product, options)) {
  const Tuning& tuning = options.tuning;
  const Index size = bytes_of(product.dtype);
  const bool native = product.dtype == sum_dtype(product);
  const bool few = product.m <= few_rows;
  const bool b_in_rows = native && product.b.column_bytes == size;

  // Few rows of b at a time are read as streams. The slices' own sum must not get too long either.
  const bool streams_b =
      few && product.b.column_bytes == size && product.n * size > tuning.tiles.long_run_bytes;
  const auto root_of_k = static_cast<Index>(std::sqrt(static_cast<double>(product.k)));

  panel_columns = kind == Kind::words ? word_panel_columns : kernels_for(product, options).panel_columns;
  const Index panel_row_bytes = panel_columns * bytes_of(sum_dtype(product));
  // A tile several cache lines wide uses each element of a often enough to take it from L2. So slices can be
  // deep, and c is visited less often.
  const Index widths = few ? 1 : std::max<Index>(panel_row_bytes / cache_line_bytes, 1);

  const Index packed_size = kind == Kind::words ? size : bytes_of(sum_dtype(product));
  Index most_depth = tuning.product_depth;
  // A shallow slice gets no more columns than one of this depth.
  Index least_depth = kind == Kind::words ? tuning.product_depth * word_bytes / size : tuning.product_depth;
  Index block_bytes = tuning.tiles.cached_bytes;
  if (kind == Kind::dots) {
    most_depth *= 64;
  } else if (kind == Kind::word_dots) {
    // Each of the 16 lanes adds no more terms in a row than a packed slice has.
    most_depth *= 16;
  } else if (kind == Kind::words && streams_b) {
    most_depth = std::clamp<Index>(root_of_k / 2, 16, least_depth);
    least_depth = 1;
    block_bytes = tuning.tiles.direct_bytes / 2;
  } else if (kind == Kind::words) {
    // These add a whole slice in a row, which only a narrow result allows.
    const bool is_deep = product.out_dtype == DType::bf16 && product.m > 2 * few_rows;
    most_depth = least_depth * (is_deep ? widths : 1);
  } else if (streams_b && native) {
    most_depth = std::clamp<Index>(root_of_k / 8, 8, most_depth);
  } else {
    most_depth *= widths;
  }
  depth = std::max<Index>(plan::even_part(product.k, most_depth, 8), 1);
  const Index column_bytes = std::max(depth, least_depth) * packed_size;
  block_columns = std::max(round_down(block_bytes / column_bytes, panel_columns), panel_columns);

  const Index b_bytes = product.k * std::abs(product.b.row_bytes);
  const bool b_is_small =
      b_bytes <= 2 * (widths > 1 ? tuning.tiles.cached_bytes : tuning.tiles.staging_bytes);
  packs_a = !native || product.a.column_bytes != size || (product.n > block_columns && !few && widths == 1);
  packs_b = !b_in_rows || !(few || b_is_small);
  writes_out =
      product.out_dtype == sum_dtype(product) && product.out.column_bytes == bytes_of(product.out_dtype);
  narrows_last_slice =
      kind == Kind::words && product.out_dtype == DType::bf16 && product.out.column_bytes == size;
}

std::string to_string(const ProductMethod& method) {
  constexpr std::array kinds{"panels", "dots", "words", "word dots"};
  return fmt::format(
      "{}: slices of {}, blocks of {} columns; out {}, a {}, b {}", kinds[static_cast<int>(method.kind)],
      method.depth, method.block_columns, method.writes_out ? "direct" : "staged",
      method.packs_a ? "packed" : "direct",
      method.packs_b && (method.kind == Kind::panels || method.kind == Kind::words) ? "packed" : "direct");
}

}  // namespace stridecheck::cpu
