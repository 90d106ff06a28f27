#include "stridecheck/impl/cpu/product/block_multiplier.hpp"

#include "stridecheck/impl/cpu/any_span.hpp"
#include "stridecheck/impl/cpu/engine.hpp"
#include "stridecheck/impl/cpu/parallel.hpp"

namespace stridecheck::cpu {
namespace {

using plan::Matrix;

constexpr Scalar one = 1;

using Kind = ProductMethod::Kind;

/// A masked read takes hundreds of cycles if the part that it skips is in a page that is not mapped.
bool ends_near_page(const std::byte* end) {
  return (-reinterpret_cast<std::intptr_t>(end) & 4095) < cache_line_bytes;
}

}  // namespace

BlockMultiplier::BlockMultiplier(const plan::Product& product, const ProductMethod& method,
                                 const Options& options, Index rows, Index columns)
    : product_(product),
      method_(method),
      options_(on_one_thread(options)),
      kernels_(kernels_for(product, options)),
      movers_(movers(options.instruction_set)),
      compute_(sum_dtype(product)),
      size_(bytes_of(product.dtype)),
      compute_size_(bytes_of(compute_)),
      a_pitch_(padded_pitch(method.depth * compute_size_) / compute_size_),
      panel_pitch_(padded_pitch(method.depth * kernels_.panel_columns * compute_size_) / compute_size_) {
  if (!method.writes_out) {
    const Index pitch = padded_pitch(columns * compute_size_);
    result_ = {scratch_.take(rows * pitch), pitch, compute_size_};
  }
  if (method.kind == Kind::words || method.kind == Kind::word_dots) {
    words_.emplace(product, method, options, rows, scratch_);
    return;
  }
  const Index a_elements = method.packs_a ? rows * a_pitch_ : 0;
  const Index b_elements =
      method.kind == Kind::dots ? 0 : method.block_columns / kernels_.panel_columns * panel_pitch_;
  packed_a_ = scratch_.take(a_elements * compute_size_);
  packed_b_ = scratch_.take(b_elements * compute_size_);
  if (product.b.column_bytes != size_) gathered_b_ = scratch_.take(b_elements * size_);
  if (product.dtype != compute_) narrow_ = scratch_.take(std::max(a_elements, b_elements) * size_);
}

void BlockMultiplier::widen(std::byte* to, Index elements) const {
  if (narrow_ == nullptr) return;
  run_any_span(cast_kernel(options_.instruction_set, product_.dtype, compute_), {to, {narrow_}, elements},
               {compute_size_, size_});
}

Matrix BlockMultiplier::pack_a(const Matrix& a, Index rows, Index depth) {
  if (!method_.packs_a) return a;
  if (depth > 0) {
    movers_.move_now({narrow_ != nullptr ? narrow_ : packed_a_, {a_pitch_ * size_}, {size_}}, grid_of(a),
                     {rows, depth, size_});
  }
  widen(packed_a_, rows * a_pitch_);
  return {packed_a_, a_pitch_ * compute_size_, compute_size_};
}

void BlockMultiplier::pack_b(const Matrix& b, Index depth, Index columns) {
  if (depth == 0) return;
  std::byte* const target = narrow_ != nullptr ? narrow_ : packed_b_;
  const Index width = kernels_.panel_columns;
  const Index row_bytes = width * size_;
  // b is read in long runs. Where its rows are contiguous, a row of a panel is one cell.
  Matrix source = b;
  if (b.column_bytes != size_ && std::abs(b.column_bytes) < std::abs(b.row_bytes)) {
    source = {gathered_b_, columns * size_, size_};
    movers_.move_now(grid_of(source), grid_of(b), {depth, columns, size_});
  }
  const Index whole = source.column_bytes == size_ ? columns / width : 0;
  if (whole > 0) {
    movers_.move_now({target, {row_bytes}, {panel_pitch_ * size_}},
                     {source.origin, {source.row_bytes}, {row_bytes}}, {depth, whole, row_bytes});
  }
  for (Index panel = whole; panel * width < columns; ++panel) {
    std::byte* const start = target + panel * panel_pitch_ * size_;
    const Index used = std::min(width, columns - panel * width);
    // What an earlier block left in the unused lanes could be subnormal, and slow.
    if (used < width) std::fill_n(start, depth * row_bytes, std::byte{0});
    movers_.move_now({start, {row_bytes}, {size_}}, grid_of(source.from(0, panel * width)),
                     {depth, used, size_});
  }
  widen(packed_b_, divide_up(columns, width) * panel_pitch_);
}

void BlockMultiplier::scale_a(Index rows, Index first_term, Index depth) const {
  const plan::Scales& scales = product_.a_scales;
  for (Index done = 0, terms = 0; done < depth; done += terms) {
    terms = std::min(scales.block_columns - (first_term + done) % scales.block_columns, depth - done);
    for (Index row = 0; row < rows; ++row) {
      kernels_.scale(reinterpret_cast<float*>(packed_a_) + row * a_pitch_ + done, 1, terms, nullptr,
                     scales.at(first_row_ + row, first_term + done));
    }
  }
}

void BlockMultiplier::scale_b(Index first_term, Index depth, Index column, Index columns) const {
  const plan::Scales& scales = product_.b_scales;
  const Index width = kernels_.panel_columns;
  Scratch scratch;
  auto* factors = scratch.take<float>(round_up(columns, width));
  std::fill_n(factors, round_up(columns, width), 0);
  for (Index done = 0, terms = 0; done < depth; done += terms) {
    terms = std::min(scales.block_rows - (first_term + done) % scales.block_rows, depth - done);
    for (Index j = 0, alike = 0; j < columns; j += alike) {
      const Index place = first_column_ + column + j;
      alike = std::min(scales.block_columns - place % scales.block_columns, columns - j);
      std::fill_n(factors + j, alike, scales.at(first_term + done, place));
    }
    for (Index panel = 0; panel * width < columns; ++panel) {
      kernels_.scale(reinterpret_cast<float*>(packed_b_) + panel * panel_pitch_ + done * width, terms, width,
                     factors + panel * width, 0);
    }
  }
}

void BlockMultiplier::accumulate(const Matrix& c, const Matrix& a, const Matrix& b, Index rows, Index columns,
                                 const Scalar& beta) {
  // One turn even with no depth, to apply beta.
  for (Index done = 0; done == 0 || done < product_.k; done += method_.depth) {
    const Index depth = std::min(method_.depth, product_.k - done);
    const Matrix left = pack_a(a.from(0, done), rows, depth);
    if (product_.is_scaled()) scale_a(rows, done, depth);
    const Matrix right = b.from(done, 0);
    const auto block = [&](Index column, Index count, const std::byte* panels, Index row_bytes,
                           Index panel_bytes) {
      return ProductBlock{c.from(0, column).origin,
                          c.row_bytes,
                          left.origin,
                          left.row_bytes,
                          panels,
                          row_bytes,
                          panel_bytes,
                          rows,
                          count,
                          depth,
                          product_.alpha,
                          done == 0 ? beta : one};
    };
    if (method_.kind == Kind::dots) {
      kernels_.dots(block(0, columns, right.origin, size_, right.column_bytes));
      continue;
    }
    const bool is_slow =
        columns < kernels_.vector_lanes && ends_near_page(right.from(depth - 1, columns).origin);
    const Index unit = is_slow ? kernels_.vector_lanes : kernels_.read_columns;
    const Index in_place = method_.packs_b ? 0 : round_down(columns, unit);
    const Index panel_row_bytes = kernels_.panel_columns * compute_size_;
    if (in_place > 0) kernels_.panels(block(0, in_place, right.origin, right.row_bytes, panel_row_bytes));
    for (Index column = in_place; column < columns; column += method_.block_columns) {
      const Index count = std::min(method_.block_columns, columns - column);
      pack_b(right.from(0, column), depth, count);
      if (product_.is_scaled()) scale_b(done, depth, column, count);
      kernels_.panels(block(column, count, packed_b_, panel_row_bytes, panel_pitch_ * compute_size_));
    }
  }
}

void BlockMultiplier::copy_block(const Matrix& to, DType to_dtype, const Matrix& from, DType from_dtype,
                                 Index rows, Index columns) const {
  const auto view = [&](const Matrix& matrix, DType dtype) {
    return View{matrix.origin,
                dtype,
                {rows, columns},
                {matrix.row_bytes / bytes_of(dtype), matrix.column_bytes / bytes_of(dtype)}};
  };
  copy(view(to, to_dtype), view(from, from_dtype), options_, Stores::cached);
}

void BlockMultiplier::multiply(const plan::PerOperand& batch_offsets, Index row, Index rows, Index column,
                               Index columns) {
  first_row_ = row;
  first_column_ = column;
  Matrix out = product_.out.from(row, column);
  Matrix a = product_.a.from(row, 0);
  Matrix b = product_.b.from(0, column);
  out.origin += batch_offsets[0];
  a.origin += batch_offsets[1];
  b.origin += batch_offsets[2];

  const Matrix& c = method_.writes_out ? out : result_;
  const bool has_bias = product_.bias.origin != nullptr;
  if (has_bias) {
    copy_block(c, compute_, product_.bias.from(row, column), product_.out_dtype, rows, columns);
  } else if (!method_.writes_out && product_.beta.real() != 0) {
    copy_block(c, compute_, out, product_.out_dtype, rows, columns);
  }
  const Scalar& beta = has_bias ? one : product_.beta;
  if (words_) {
    words_->accumulate(c, a, b, rows, columns, beta, method_.narrows_last_slice ? &out : nullptr);
  } else {
    accumulate(c, a, b, rows, columns, beta);
  }
  if (!method_.writes_out && !method_.narrows_last_slice)
    copy_block(out, product_.out_dtype, c, compute_, rows, columns);
}

}  // namespace stridecheck::cpu
