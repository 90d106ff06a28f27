// The register tiles of matmul.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stridecheck/impl/cpu/simd/product.cpp"
#include <hwy/foreach_target.h>

#include "stridecheck/impl/cpu/product/product_kernels.hpp"
#include "stridecheck/impl/cpu/scratch.hpp"
#include "stridecheck/impl/cpu/simd/dispatch.hpp"
#include "stridecheck/impl/cpu/simd/integers-inl.hpp"
#include "stridecheck/impl/cpu/simd/runs-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridecheck::cpu::HWY_NAMESPACE {
namespace {

/// Six rows of this many vectors, with the vectors of b and one of a, fill the registers.
template <DType Type>
constexpr int tile_vectors = !is_float(Type) ? 1 : (HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON ? 4 : 2);

template <DType Type>
HWY_INLINE auto broadcast(const std::byte* element) {
  typename VectorsOf<Type>::T value;
  std::memcpy(&value, element, sizeof value);
  if constexpr (is_float(Type)) {
    return hn::Set(typename Floats<Type>::D(), value);
  } else {
    return Integers<Type>::V::all(value);
  }
}

/// A tile then adds its sums to c and starts again, which bounds the error.
constexpr Index most_terms_in_a_row = 256;

/// Whether part of a vector can be read and written at full speed, without touching the rest.
template <DType Type>
constexpr bool has_masks = is_float(Type) && HWY_TARGET == HWY_AVX3;

/// Rows of c, each `Width` vectors long, as a sum of outer products. The last vector may be `Masked` to the
/// columns that the block has left. It then overlaps the one before, if there is one, so that reads need no
/// mask.
template <DType Type, int Rows, int Width, bool Masked>
void outer_products(const ProductBlock& block, std::byte* c, Index c_row_bytes, const std::byte* a,
                    const std::byte* b) {
  using Vectors = VectorsOf<Type>;
  using V = typename Vectors::V;
  using T = typename Vectors::T;
  const Index last_lanes = (block.n - 1) % Vectors::lanes + 1;
  const Index overlap = Masked && Width > 1 ? Vectors::lanes - last_lanes : 0;
  const auto offset = [overlap](int j) {
    return (j * Vectors::lanes - (j == Width - 1 ? overlap : 0)) * Vectors::element_bytes;
  };
  const auto read = [&](const std::byte* row, int j) HWY_ATTR {
    if constexpr (Masked && Width == 1) {
      const typename Vectors::D d;
      return hn::MaskedLoad(hn::FirstN(d, static_cast<std::size_t>(last_lanes)), d,
                            reinterpret_cast<const T*>(row));
    }
    return Vectors::read(row + offset(j));
  };
  const auto write = [&](V v, std::byte* row, int j) HWY_ATTR {
    if constexpr (Masked) {
      const typename Vectors::D d;
      const auto own = Width == 1 ? hn::FirstN(d, static_cast<std::size_t>(last_lanes))
                                  : hn::Not(hn::FirstN(d, static_cast<std::size_t>(overlap)));
      if (j == Width - 1) return hn::BlendedStore(v, own, d, reinterpret_cast<T*>(row + offset(j)));
    }
    Vectors::write(v, row + offset(j));
  };
  const Index a_row_bytes = block.a_row_bytes;
  const Index b_row_bytes = block.b_row_bytes;
  std::array<V, std::size_t{Rows} * Width> sums;
#pragma GCC unroll 6
  for (int row = 0; row < Rows; ++row) prefetch(c + row * c_row_bytes + Width * Vectors::vector_bytes - 1);

  const auto step = [&]() HWY_ATTR {
    std::array<V, Width> right;
#pragma GCC unroll 4
    for (int j = 0; j < Width; ++j) right[j] = read(b, j);
#pragma GCC unroll 6
    for (int row = 0; row < Rows; ++row) {
      const V left = broadcast<Type>(a + row * a_row_bytes);
#pragma GCC unroll 4
      for (int j = 0; j < Width; ++j) sums[row * Width + j] = MulAdd(left, right[j], sums[row * Width + j]);
    }
    a += Vectors::element_bytes;
    b += b_row_bytes;
  };
  Index left = block.k;
  do {
#pragma GCC unroll 24
    for (V& sum : sums) sum = scalar_vector<Type>(0);
    const bool is_first = left == block.k;
    const Index terms = std::min(left, most_terms_in_a_row);
    for (Index k = terms; k > 0; --k) step();
    left -= terms;

    const V alpha = scalar_vector<Type>(block.alpha);
    const V beta = is_first ? scalar_vector<Type>(block.beta) : scalar_vector<Type>(1);
    const bool reads_c = !is_first || block.beta.real() != 0;
#pragma GCC unroll 24
    for (int i = 0; i < Rows * Width; ++i) {
      sums[i] = reads_c ? MulAdd(alpha, sums[i], beta * read(c + i / Width * c_row_bytes, i % Width))
                        : alpha * sums[i];
    }
#pragma GCC unroll 24
    for (int i = 0; i < Rows * Width; ++i) write(sums[i], c + i / Width * c_row_bytes, i % Width);
  } while (left > 0);
}

template <DType Type, int Width, bool Masked = false>
constexpr std::array tiles{outer_products<Type, 1, Width, Masked>, outer_products<Type, 2, Width, Masked>,
                           outer_products<Type, 3, Width, Masked>, outer_products<Type, 4, Width, Masked>,
                           outer_products<Type, 5, Width, Masked>, outer_products<Type, 6, Width, Masked>};

/// The columns past the last whole panel, a vector at a time. A partial one goes through a buffer.
template <DType Type>
void narrow_panel(const ProductBlock& block, Index rows, Index columns, std::byte* c, const std::byte* a,
                  const std::byte* b) {
  using Vectors = VectorsOf<Type>;
  const auto tile = tiles<Type, 1>[rows - 1];
  for (; columns >= Vectors::lanes;
       columns -= Vectors::lanes, c += Vectors::vector_bytes, b += Vectors::vector_bytes) {
    tile(block, c, block.c_row_bytes, a, b);
  }
  if (columns == 0) return;
  const auto bytes = static_cast<std::size_t>(columns * Vectors::element_bytes);
  std::array<std::array<std::byte, Vectors::vector_bytes>, tile_rows> buffer{};
  for (Index row = 0; row < rows && block.beta.real() != 0; ++row) {
    std::memcpy(&buffer[row], c + row * block.c_row_bytes, bytes);
  }
  tile(block, reinterpret_cast<std::byte*>(&buffer), Vectors::vector_bytes, a, b);
  for (Index row = 0; row < rows; ++row) std::memcpy(c + row * block.c_row_bytes, &buffer[row], bytes);
}

template <DType Type>
void multiply_each_panel(const ProductBlock& block) {
  using Vectors = VectorsOf<Type>;
  constexpr Index width = tile_vectors<Type> * Vectors::lanes;
  const Index row_bytes = block.k * Vectors::element_bytes;
  for (Index row = 0, rows = 0; row < block.m; row += rows) {
    const Index left = block.m - row;
    rows = rows_of_next_tile(left);
    const auto tile = tiles<Type, tile_vectors<Type>>[rows - 1];
    const std::byte* a = block.a + row * block.a_row_bytes;
    const std::byte* b = block.b;
    std::byte* c = block.c + row * block.c_row_bytes;
    Index columns = block.n;
    for (Index ahead = 0; columns >= width; columns -= width, ahead += cache_line_bytes) {
      for (Index next = rows; next < rows + tile_rows && next < left && ahead < row_bytes; ++next) {
        prefetch(a + next * block.a_row_bytes + ahead);
      }
      tile(block, c, block.c_row_bytes, a, b);
      c += width * Vectors::element_bytes;
      b += block.b_panel_bytes;
    }
    if (columns <= 0) continue;
    if constexpr (has_masks<Type>) {
      constexpr std::array masked{tiles<Type, 1, true>, tiles<Type, 2, true>, tiles<Type, 3, true>,
                                  tiles<Type, 4, true>};
      masked[(columns - 1) / Vectors::lanes][rows - 1](block, c, block.c_row_bytes, a, b);
    } else {
      narrow_panel<Type>(block, rows, columns, c, a, b);
    }
  }
}

/// A tile of one vector waits for its own sums. If b is not packed, the last five vectors can be three and
/// two.
template <DType Type>
void multiply_panels(const ProductBlock& block) {
  using Vectors = VectorsOf<Type>;
  constexpr Index width = tile_vectors<Type> * Vectors::lanes;
  const Index first = round_down(block.n, width) - Vectors::lanes;
  if (!has_masks<Type> || first < 0 || block.n % width == 0 || block.n % width > Vectors::lanes ||
      block.b_panel_bytes != width * Vectors::element_bytes) {
    multiply_each_panel<Type>(block);
    return;
  }
  ProductBlock part = block;
  part.n = first;
  multiply_each_panel<Type>(part);
  part.n = block.n - first;
  part.b += first * Vectors::element_bytes;
  part.c += first * Vectors::element_bytes;
  multiply_each_panel<Type>(part);
}

/// Dot products of `Rows` rows of a with columns of b, one from each of `Columns` parts of the block, so that
/// each stream runs on into its next column.
template <DType Type, int Rows, int Columns = 3>
void dot_products(const ProductBlock& block, Index row, Index column) {
  const Index apart = divide_up(block.n, Columns);
  const Index columns = divide_up(block.n - column, apart);
  using Stored = Floats<Type>;
  using Wide = Floats<compute_type(Type)>;
  using T = typename Wide::T;
  using V = typename Wide::V;
  const std::byte* a = block.a + row * block.a_row_bytes;
  const Index a_row_bytes = block.a_row_bytes;
  std::array<const std::byte*, Columns> b;
  for (Index j = 0; j < Columns; ++j) {
    b[j] = block.b + (column + std::min(j, columns - 1) * apart) * block.b_panel_bytes;
  }
  std::array<V, std::size_t{Rows} * Columns> sums;
#pragma GCC unroll 12
  for (V& sum : sums) sum = splat<V>(0);

  const auto step = [&](auto at, auto keep) HWY_ATTR {
    std::array<V, Columns> right;
#pragma GCC unroll 8
    for (int j = 0; j < Columns; ++j) right[j] = keep(at.read(Stored(), b[j]));
#pragma GCC unroll 4
    for (int i = 0; i < Rows; ++i) {
      const V left = keep(at.read(Wide(), a + i * a_row_bytes));
#pragma GCC unroll 8
      for (int j = 0; j < Columns; ++j) {
        sums[i * Columns + j] = hn::MulAdd(left, right[j], sums[i * Columns + j]);
      }
    }
  };
  const Index depth = block.k;
  Index k = 0;
  for (; k + Wide::lanes <= depth; k += Wide::lanes) {
#pragma GCC unroll 8
    for (int j = 0; j < Columns && Rows > 1; ++j) prefetch(b[j] + k * Stored::element_bytes + 1024);
    step(Inside{k}, [](V v) HWY_ATTR { return v; });
  }
  if (k < depth) {
    const Edge edge = Edge::ending<Wide>(depth);
    step(edge, [&](V v) HWY_ATTR { return hn::IfThenElseZero(edge.fresh(typename Wide::D(), depth), v); });
  }

  std::array<T, std::size_t{Rows} * Columns> dots;
#pragma GCC unroll 12
  for (std::size_t i = 0; i < dots.size(); ++i) {
    dots[i] = static_cast<T>(block.alpha.real()) * sum_of_lanes(sums[i]);
  }
  for (Index i = 0; i < Rows; ++i) {
    for (Index j = 0; j < columns; ++j) {
      std::byte* target =
          block.c + (row + i) * block.c_row_bytes + (column + j * apart) * Wide::element_bytes;
      T before = 0;
      if (block.beta.real() != 0) std::memcpy(&before, target, sizeof before);
      const T result = dots[i * Columns + j] + static_cast<T>(block.beta.real()) * before;
      std::memcpy(target, &result, sizeof result);
    }
  }
}

template <DType Type>
void multiply_dots(const ProductBlock& block) {
  constexpr std::array by_rows{dot_products<Type, 1>, dot_products<Type, 2>, dot_products<Type, 3>,
                               dot_products<Type, 4>};
  // Each lane adds at most this many terms in a row, which bounds the error.
  constexpr Index piece = 256 * Floats<Type>::lanes;
  constexpr Scalar one = 1;
  // One row is bound by memory, which more streams keep busier.
  const bool is_wide = block.m == 1 && block.n >= 8;
  for (Index column = 0; column < divide_up(block.n, is_wide ? 8 : 3); ++column) {
    for (Index done = 0; done < block.k; done += piece) {
      const ProductBlock part{block.c,
                              block.c_row_bytes,
                              block.a + done * bytes_of(compute_type(Type)),
                              block.a_row_bytes,
                              block.b + done * bytes_of(Type),
                              block.b_row_bytes,
                              block.b_panel_bytes,
                              block.m,
                              block.n,
                              std::min(piece, block.k - done),
                              block.alpha,
                              done == 0 ? block.beta : one};
      for (Index row = 0; row < block.m; row += std::ssize(by_rows)) {
        const auto kernel =
            is_wide ? dot_products<Type, 1, 8> : by_rows[std::min(block.m - row, std::ssize(by_rows)) - 1];
        kernel(part, row, column);
      }
    }
  }
}

void scale_rows(float* rows, Index count, Index columns, const float* factors, float factor) {
  for (; count > 0; --count, rows += columns) {
    if (factors != nullptr) {
#pragma omp simd
      for (Index i = 0; i < columns; ++i) rows[i] *= factors[i];
    } else {
#pragma omp simd
      for (Index i = 0; i < columns; ++i) rows[i] *= factor;
    }
  }
}

template <DType Type>
constexpr ProductKernels kernels_for() {
  constexpr DType compute = compute_type(Type);
  constexpr Index lanes = VectorsOf<compute>::lanes;
  ProductKernels kernels{multiply_panels<compute>, nullptr, tile_vectors<compute> * lanes, lanes,
                         has_masks<compute> ? 1 : lanes};
  kernels.scale = scale_rows;
  if constexpr (is_float(Type)) kernels.dots = multiply_dots<Type>;
  return kernels;
}

const ProductKernels& find_product_kernels(DType dtype) {
  static constexpr auto table = for_each_dtype([]<DType Type> {
    if constexpr (dtypes::numbers.has(Type)) return kernels_for<wrapping_twin(Type)>();
    return ProductKernels{};
  });
  return table[static_cast<std::size_t>(dtype)];
}

}  // namespace
}  // namespace stridecheck::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stridecheck::cpu {

const ProductKernels& product_kernels(InstructionSet set, DType dtype) {
  return STRIDECHECK_FOR(set, find_product_kernels)(dtype);
}

}  // namespace stridecheck::cpu
#endif
