#include "stridecheck/impl/cpu/families.hpp"
#include "stridecheck/impl/cpu/parallel.hpp"
#include "stridecheck/impl/cpu/product/block_multiplier.hpp"

namespace stridecheck::cpu {
namespace {

/// Vectors run along the rows of the result, so those should be long, and then contiguous.
bool is_better_transposed(const plan::Product& product) {
  const Index size = bytes_of(product.out_dtype);
  const bool thin =
      std::min(product.m, product.n) <= few_rows && std::max(product.m, product.n) > 2 * few_rows;
  return thin ? product.n < product.m : product.out.column_bytes != size && product.out.row_bytes == size;
}

/// Its time, in bytes of memory traffic that take as long.
Index cost_bytes(const plan::Product& product) {
  const auto m = static_cast<double>(product.m);
  const auto n = static_cast<double>(product.n);
  const auto k = static_cast<double>(product.k);
  const double each =
      (m * n * k / 4 + (m + n) * k + m * n) * static_cast<double>(bytes_of(sum_dtype(product)));
  return static_cast<Index>(
      std::min(each * static_cast<double>(plan::volume(product.batch)), static_cast<double>(max_size)));
}

struct Parts {
  Index rows;
  Index columns;
};

/// Each part packs its own share of a and b, so parts are as few and as square as the threads allow.
/// Cuts between rows come first: across one between columns, cores contend for the cache lines of each row.
Parts choose_parts(const plan::Product& product, Index width, Index threads, const Options& options) {
  const Index side = options.tuning.product_side_bytes / std::max<Index>(bytes_of(sum_dtype(product)), 4);
  Index down = divide_up(product.m, side);
  Index across = divide_up(product.n, product.m <= few_rows ? 8 * side : side);
  const auto parts = [&] {
    return Parts{round_up(divide_up(product.m, down), tile_rows),
                 round_up(divide_up(product.n, across), width)};
  };
  const auto tasks = [&] { return plan::volume(product.batch) * down * across; };
  while (tasks() % threads != 0 && tasks() < 8 * threads) {
    const Parts now = parts();
    if (now.rows <= tile_rows && now.columns <= width) break;
    ++((2 * now.rows > now.columns && now.rows > tile_rows) || now.columns <= width ? down : across);
  }
  return parts();
}

}  // namespace

void multiply(const Call& call, const Options& options) {
  plan::Product product = plan::product_of(call);
  if (is_better_transposed(product)) product.transpose();
  const ProductMethod method(product, options);
  const Index cost = cost_bytes(product);
  const Parts parts = choose_parts(product, method.panel_columns, threads_for(cost, options), options);
  options.note_plan(
      [&] { return fmt::format("{}; parts of {} by {}", to_string(method), parts.rows, parts.columns); });
  const Index across = divide_up(product.n, parts.columns);
  const Index each = across * divide_up(product.m, parts.rows);

  parallel_for(each * plan::volume(product.batch), cost, options, [&](Index first, Index last) {
    BlockMultiplier multiplier(product, method, options, parts.rows, parts.columns);
    plan::Odometer batch(product.batch, first / each);
    Index row = first % each / across * parts.rows;
    Index column = first % across * parts.columns;
    for (Index task = first; task < last; ++task) {
      multiplier.multiply(batch.offsets(), row, std::min(parts.rows, product.m - row), column,
                          std::min(parts.columns, product.n - column));
      column += parts.columns;
      if (column < product.n) continue;
      column = 0;
      row += parts.rows;
      if (row < product.m) continue;
      row = 0;
      batch.advance();
    }
  });
}

}  // namespace stridecheck::cpu
