// In intrinsics, since Highway 1.0 has no target with the dot instructions. Those are in assembly: with
// their intrinsics, GCC 12 copies each sum to another register and to the stack on every step.
#include "stridecheck/impl/cpu/product/word_kernels.hpp"

#ifdef __x86_64__
#include <immintrin.h>

#define STRIDECHECK_DOTS [[gnu::target("avx512f,avx512vl,avx512dq,avx512bw,bmi2")]]
#define STRIDECHECK_INLINE_DOTS STRIDECHECK_DOTS [[gnu::always_inline]] inline

// NOLINTBEGIN(modernize-avoid-c-arrays, portability-simd-intrinsics): std::array drops a vector's attributes.
namespace stridecheck::cpu {
namespace {

using plan::Matrix;
using Vector = __m512i;

constexpr Index lanes = 16;
constexpr Index vector_bytes = 64;

/// Ones for the first `count` places, of which there may be none, or over 64.
STRIDECHECK_INLINE_DOTS std::uint64_t first(Index count) {
  return _bzhi_u64(~std::uint64_t{0}, static_cast<unsigned>(std::clamp<Index>(count, 0, 64)));
}

STRIDECHECK_INLINE_DOTS Vector load_bytes(const std::byte* from, Index count) {
  return count >= vector_bytes ? _mm512_loadu_si512(from) : _mm512_maskz_loadu_epi8(first(count), from);
}

struct Bf16 {
  static constexpr Index size = 2;
  static constexpr bool has_offset = false;

  STRIDECHECK_INLINE_DOTS static Vector dot(Vector sum, Vector a, Vector b) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
  }
  STRIDECHECK_INLINE_DOTS static Vector splat(const Scalar& scalar) {
    return Vector(_mm512_set1_ps(static_cast<float>(scalar.real())));
  }
  STRIDECHECK_INLINE_DOTS static Vector times(Vector a, Vector b) { return Vector(__m512(a) * __m512(b)); }
  STRIDECHECK_INLINE_DOTS static Vector multiply_add(Vector a, Vector b, Vector c) {
    return Vector(_mm512_fmadd_ps(__m512(a), __m512(b), __m512(c)));
  }
  /// Up to 16 elements, each at the bottom of a word.
  STRIDECHECK_INLINE_DOTS static Vector spread(const std::byte* from, Index count) {
    return _mm512_cvtepu16_epi32(_mm256_maskz_loadu_epi16(static_cast<__mmask16>(first(count)), from));
  }
};

struct Bf16WithTinyValues : Bf16 {
  /// The instruction adds the upper pair first.
  STRIDECHECK_INLINE_DOTS static Vector dot(Vector sum, Vector a, Vector b) {
    const Vector upper = _mm512_set1_epi32(~0xFFFF);
    return multiply_add(_mm512_slli_epi32(a, 16), _mm512_slli_epi32(b, 16),
                        multiply_add(a & upper, b & upper, sum));
  }
};

/// The instruction takes a unsigned, so a is packed with 128 added.
struct I8 {
  static constexpr Index size = 1;
  static constexpr bool has_offset = true;

  STRIDECHECK_INLINE_DOTS static Vector dot(Vector sum, Vector a, Vector b) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
  }
  STRIDECHECK_INLINE_DOTS static Vector splat(const Scalar& scalar) {
    return _mm512_set1_epi32(static_cast<int>(scalar.integer()));
  }
  STRIDECHECK_INLINE_DOTS static Vector times(Vector a, Vector b) { return _mm512_mullo_epi32(a, b); }
  STRIDECHECK_INLINE_DOTS static Vector multiply_add(Vector a, Vector b, Vector c) {
    return _mm512_add_epi32(times(a, b), c);
  }
  STRIDECHECK_INLINE_DOTS static Vector spread(const std::byte* from, Index count) {
    return _mm512_cvtepu8_epi32(_mm_maskz_loadu_epi8(static_cast<__mmask16>(first(count)), from));
  }
  STRIDECHECK_INLINE_DOTS static Vector offset() { return _mm512_set1_epi8(-128); }
};

/// Looks for a bf16 below 2^-56, other than 0. Without one, every sum is a multiple of the smallest normal
/// f32.
template <class Type>
class TinyValues {
 public:
  STRIDECHECK_INLINE_DOTS TinyValues() : least_(_mm512_set1_epi16(-1)) {}

  STRIDECHECK_INLINE_DOTS Vector note(Vector words) {
    // Doubling drops the sign, and taking 1 away makes 0 the largest.
    if constexpr (Type::size == 2) {
      least_ =
          _mm512_min_epu16(least_, _mm512_add_epi16(_mm512_add_epi16(words, words), _mm512_set1_epi16(-1)));
    }
    return words;
  }
  STRIDECHECK_INLINE_DOTS bool found() const {
    return _mm512_cmplt_epu16_mask(least_, _mm512_set1_epi16(((127 - 56) << 8) - 1)) != 0;
  }

 private:
  Vector least_;
};

template <class Type>
STRIDECHECK_DOTS bool pack_a(std::byte* to, Index to_row_bytes, const Matrix& a, Index rows, Index depth) {
  TinyValues<Type> tiny;
  const Index bytes = depth * Type::size;
  const Index row_bytes = a.row_bytes;
  const std::byte* from = a.origin;
  for (; rows > 0; --rows, from += row_bytes, to += to_row_bytes) {
    for (Index done = 0; done < bytes; done += vector_bytes) {
      if (rows > 2) __builtin_prefetch(from + 2 * row_bytes + done);
      Vector words = tiny.note(load_bytes(from + done, bytes - done));
      if constexpr (Type::has_offset) words ^= Type::offset();
      _mm512_store_si512(to + done, words);
    }
  }
  return tiny.found();
}

STRIDECHECK_INLINE_DOTS void transpose(Vector (&rows)[lanes]) {
  Vector next[lanes];
#pragma GCC unroll 8
  for (int i = 0; i < lanes; i += 2) {
    next[i] = _mm512_unpacklo_epi32(rows[i], rows[i + 1]);
    next[i + 1] = _mm512_unpackhi_epi32(rows[i], rows[i + 1]);
  }
#pragma GCC unroll 8
  for (int i = 0; i < lanes; i += 2) {
    const int low = i / 4 * 4 + i % 4 / 2;
    rows[i] = _mm512_unpacklo_epi64(next[low], next[low + 2]);
    rows[i + 1] = _mm512_unpackhi_epi64(next[low], next[low + 2]);
  }
#pragma GCC unroll 8
  for (int i = 0; i < lanes / 2; ++i) {
    const int low = i / 4 * 8 + i % 4;
    next[low] = _mm512_shuffle_i32x4(rows[low], rows[low + 4], 0x88);
    next[low + 4] = _mm512_shuffle_i32x4(rows[low], rows[low + 4], 0xDD);
  }
#pragma GCC unroll 8
  for (int i = 0; i < lanes / 2; ++i) {
    rows[i] = _mm512_shuffle_i32x4(next[i], next[i + 8], 0x88);
    rows[i + 8] = _mm512_shuffle_i32x4(next[i], next[i + 8], 0xDD);
  }
}

/// Where the words of this column and those after it start.
std::byte* place_of(std::byte* panels, Index words, Index column) {
  return panels + column / word_panel_columns * word_panel_bytes(words) +
         column % word_panel_columns * word_bytes;
}

template <class Type>
STRIDECHECK_DOTS bool pack_columns(std::byte* panels, const Matrix& b, Index depth, Index columns) {
  TinyValues<Type> tiny;
  const Index bytes = depth * Type::size;
  const Index words = divide_up(bytes, word_bytes);
  const Index column_bytes = b.column_bytes;
  for (Index column = 0; column < columns; column += lanes) {
    const std::byte* from = b.from(0, column).origin;
    std::byte* to = place_of(panels, words, column);
    const Index present = columns - column;
    for (Index done = 0; done < bytes; done += vector_bytes, to += lanes * word_row_bytes) {
      Vector tile[lanes];
      if (present >= lanes && done + vector_bytes <= bytes) {
#pragma GCC unroll 16
        for (Index j = 0; j < lanes; ++j) {
          __builtin_prefetch(from + (j + lanes) * column_bytes + done, 0, 2);
          tile[j] = tiny.note(_mm512_loadu_si512(from + j * column_bytes + done));
        }
      } else {
#pragma GCC unroll 16
        for (Index j = 0; j < lanes; ++j) {
          tile[j] =
              j < present ? tiny.note(load_bytes(from + j * column_bytes + done, bytes - done)) : Vector{};
        }
      }
      transpose(tile);
#pragma GCC unroll 16
      for (Index i = 0; i < lanes; ++i) {
        if (done + i * word_bytes < bytes) _mm512_store_si512(to + i * word_row_bytes, tile[i]);
      }
    }
  }
  return tiny.found();
}

template <class Type>
STRIDECHECK_DOTS bool pack_rows(std::byte* panels, const Matrix& b, Index depth, Index columns) {
  constexpr Index group = word_bytes / Type::size;
  constexpr Index rows_ahead = 8;
  TinyValues<Type> tiny;
  const Index words = divide_up(depth, group);
  const Index row_bytes = b.row_bytes;
  // Element i of the first vector, and then element i of the second, which is number 32 + i.
  const Vector counts = _mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
  const Vector lower_pairs = counts | _mm512_slli_epi32(counts, 16) | _mm512_set1_epi32(32 << 16);
  const Vector upper_pairs = _mm512_add_epi16(lower_pairs, _mm512_set1_epi16(lanes));
  for (Index word = 0; word < words; ++word) {
    const std::byte* from = b.from(word * group, 0).origin;
    const Index present = depth - word * group;
    Index column = 0;
    if constexpr (group == 2) {
      for (; present >= 2 && column + 2 * lanes <= columns; column += 2 * lanes) {
        const std::byte* const elements = from + column * Type::size;
        for (const Index i : {0, 1}) __builtin_prefetch(elements + (rows_ahead + i) * row_bytes, 0, 2);
        const Vector even = tiny.note(_mm512_loadu_si512(elements));
        const Vector odd = tiny.note(_mm512_loadu_si512(elements + row_bytes));
        std::byte* const to = place_of(panels, words, column) + word * word_row_bytes;
        _mm512_store_si512(to, _mm512_permutex2var_epi16(even, lower_pairs, odd));
        _mm512_store_si512(to + vector_bytes, _mm512_permutex2var_epi16(even, upper_pairs, odd));
      }
    }
    for (; column < columns; column += lanes) {
      Vector packed{};
#pragma GCC unroll 4
      for (Index i = 0; i < group; ++i) {
        if (i >= present) break;
        const std::byte* const elements = from + i * row_bytes + column * Type::size;
        __builtin_prefetch(elements + rows_ahead * row_bytes, 0, 2);
        packed |= _mm512_slli_epi32(Type::spread(elements, columns - column), 8 * Type::size * i);
      }
      _mm512_store_si512(place_of(panels, words, column) + word * word_row_bytes, tiny.note(packed));
    }
  }
  return tiny.found();
}

STRIDECHECK_DOTS void append_offsets(std::byte* panel, Index words, Index columns) {
  constexpr int most = word_panel_columns / lanes;
  Vector sums[most] = {};
  for (; words > 0; --words, panel += word_row_bytes) {
#pragma GCC unroll 4
    for (int j = 0; j < most; ++j) {
      if (j * lanes < columns)
        sums[j] = I8::dot(sums[j], I8::offset(), _mm512_load_si512(panel + j * vector_bytes));
    }
  }
#pragma GCC unroll 4
  for (int j = 0; j < most; ++j)
    _mm512_store_si512(panel + j * vector_bytes, _mm512_sub_epi32(Vector{}, sums[j]));
}

template <class Type>
bool pack_b(std::byte* to, const Matrix& b, Index depth, Index columns) {
  const bool has_tiny =
      (b.column_bytes == Type::size ? pack_rows<Type> : pack_columns<Type>)(to, b, depth, columns);
  const Index words = divide_up(depth * Type::size, word_bytes);
  for (Index column = 0; Type::has_offset && column < columns; column += word_panel_columns) {
    append_offsets(place_of(to, words, column), words, columns - column);
  }
  return has_tiny;
}

/// To the nearest even. The CPU's own conversion would flush subnormals.
STRIDECHECK_INLINE_DOTS __m256i narrowed(Vector floats) {
  const Vector odd = _mm512_srli_epi32(floats, 16) & _mm512_set1_epi32(1);
  const Vector rounded = _mm512_add_epi32(_mm512_add_epi32(floats, odd), _mm512_set1_epi32(0x7FFF));
  const __mmask16 is_nan = _mm512_cmp_ps_mask(__m512(floats), __m512(floats), _CMP_UNORD_Q);
  return _mm512_cvtepi32_epi16(_mm512_srli_epi32(_mm512_mask_mov_epi32(rounded, is_nan, floats), 16));
}

/// Rows of c, each `Width` vectors long, of which the last may be partial.
template <class Type, int Rows, int Width>
STRIDECHECK_DOTS void tile(const ProductBlock& block, std::byte* c, const std::byte* a, const std::byte* b,
                           Index columns, const Matrix& narrow) {
  const Index a_row_bytes = block.a_row_bytes;
  const Index c_row_bytes = block.c_row_bytes;
  const bool reads_c = block.beta.real() != 0;
  Vector sums[Rows * Width];
#pragma GCC unroll 24
  for (int i = 0; i < Rows * Width; ++i) {
    if (reads_c || narrow.origin == nullptr)
      __builtin_prefetch(c + i / Width * c_row_bytes + i % Width * vector_bytes);
    sums[i] = Type::has_offset ? _mm512_load_si512(b + block.k * word_row_bytes + i % Width * vector_bytes)
                               : Vector{};
  }
  for (Index k = block.k; k > 0; --k, a += word_bytes, b += word_row_bytes) {
    Vector right[Width];
#pragma GCC unroll 4
    for (int j = 0; j < Width; ++j) right[j] = _mm512_load_si512(b + j * vector_bytes);
#pragma GCC unroll 6
    for (int row = 0; row < Rows; ++row) {
      const Vector left = _mm512_broadcastd_epi32(_mm_loadu_si32(a + row * a_row_bytes));
#pragma GCC unroll 4
      for (int j = 0; j < Width; ++j)
        sums[row * Width + j] = Type::dot(sums[row * Width + j], left, right[j]);
    }
  }

  const Vector alpha = Type::splat(block.alpha);
  const Vector beta = Type::splat(block.beta);
  const Matrix out = narrow;
  const auto last = static_cast<__mmask16>(first(columns - (Width - 1) * lanes));
  if (std::is_same_v<Type, Bf16> && out.origin != nullptr && !reads_c && block.alpha.real() == 1) {
    // No sum is subnormal here, so the CPU's own conversion is exact.
#pragma GCC unroll 24
    for (int i = 0; i < Rows * Width; ++i) {
      __m256i result;
      asm("vcvtneps2bf16 %1, %0" : "=v"(result) : "v"(sums[i]));
      _mm256_mask_storeu_epi16(out.origin + i / Width * out.row_bytes + i % Width * (vector_bytes / 2),
                               i % Width == Width - 1 ? last : __mmask16{0xFFFF}, result);
    }
    return;
  }
#pragma GCC unroll 24
  for (int i = 0; i < Rows * Width; ++i) {
    std::byte* const target = c + i / Width * c_row_bytes + i % Width * vector_bytes;
    const __mmask16 mask = i % Width == Width - 1 ? last : __mmask16{0xFFFF};
    const Vector result =
        reads_c
            ? Type::multiply_add(alpha, sums[i], Type::times(beta, _mm512_maskz_loadu_epi32(mask, target)))
            : Type::times(alpha, sums[i]);
    if (!Type::has_offset && out.origin != nullptr) {
      _mm256_mask_storeu_epi16(out.origin + i / Width * out.row_bytes + i % Width * (vector_bytes / 2), mask,
                               narrowed(result));
    } else {
      _mm512_mask_storeu_epi32(target, mask, result);
    }
  }
}

template <class Type, int Width>
constexpr std::array tiles_of_width{tile<Type, 1, Width>, tile<Type, 2, Width>, tile<Type, 3, Width>,
                                    tile<Type, 4, Width>, tile<Type, 5, Width>, tile<Type, 6, Width>};

template <class Type>
void multiply_words(const ProductBlock& block, const Matrix* narrow) {
  constexpr std::array tiles{tiles_of_width<Type, 1>, tiles_of_width<Type, 2>, tiles_of_width<Type, 3>,
                             tiles_of_width<Type, 4>};
  for (Index row = 0, rows = 0; row < block.m; row += rows) {
    rows = rows_of_next_tile(block.m - row);
    const std::byte* b = block.b;
    for (Index column = 0; column < block.n; column += word_panel_columns, b += block.b_panel_bytes) {
      const Index columns = std::min(word_panel_columns, block.n - column);
      tiles[(columns - 1) / lanes][rows - 1](block, block.c + row * block.c_row_bytes + column * word_bytes,
                                             block.a + row * block.a_row_bytes, b, columns,
                                             narrow != nullptr ? narrow->from(row, column) : Matrix{});
    }
  }
}

template <class Type, class Exact = Type>
void multiply_panels(const ProductBlock& block, const Matrix* narrow, bool has_tiny_values) {
  (has_tiny_values ? multiply_words<Exact> : multiply_words<Type>)(block, narrow);
}

constexpr Index dot_columns = 4;

/// A tile's rows by a few columns, one from each quarter of the block, so that each stream runs on into its
/// next column. Returns false, and writes nothing, if those hold a value that `Type` would flush.
template <class Type, int Rows>
STRIDECHECK_DOTS bool dot_products(const ProductBlock& block, Index row, Index column) {
  constexpr int count = dot_columns;
  const std::byte* const a = block.a + row * block.a_row_bytes;
  constexpr Index ahead = 1024;
  const Index apart = divide_up(block.n, count);
  const Index columns = divide_up(block.n - column, apart);
  const std::byte* b[count];
  for (Index j = 0; j < count; ++j)
    b[j] = block.b + (column + std::min(j, columns - 1) * apart) * block.b_panel_bytes;
  const Index a_row_bytes = block.a_row_bytes;
  const Index bytes = block.k * Type::size;
  TinyValues<Type> tiny;
  Vector sums[Rows * count];
#pragma GCC unroll 24
  for (Vector& sum : sums) sum = Vector{};
  for (Index done = 0; done < bytes; done += vector_bytes) {
    const __mmask64 mask = first(bytes - done);
#pragma GCC unroll 8
    for (int j = 0; j < count; ++j) {
      __builtin_prefetch(b[j] + done + ahead);
      const Vector right = tiny.note(_mm512_maskz_loadu_epi8(mask, b[j] + done));
#pragma GCC unroll 6
      for (int i = 0; i < Rows; ++i) {
        sums[i * count + j] =
            Type::dot(sums[i * count + j], _mm512_load_si512(a + i * a_row_bytes + done), right);
      }
    }
  }
  if (std::is_same_v<Type, Bf16> && tiny.found()) return false;

  float dots[Rows * count];
#pragma GCC unroll 24
  for (int i = 0; i < Rows * count; ++i) dots[i] = _mm512_reduce_add_ps(__m512(sums[i]));
  const auto alpha = static_cast<float>(block.alpha.real());
  const auto beta = static_cast<float>(block.beta.real());
  for (Index i = 0; i < Rows; ++i) {
    for (Index j = 0; j < columns; ++j) {
      std::byte* const target = block.c + (row + i) * block.c_row_bytes + (column + j * apart) * word_bytes;
      float result = 0;
      if (beta != 0) std::memcpy(&result, target, sizeof result);
      result = alpha * dots[i * count + j] + beta * result;
      std::memcpy(target, &result, sizeof result);
    }
  }
  return true;
}

template <class Type>
constexpr std::array dots_by_rows{dot_products<Type, 1>, dot_products<Type, 2>, dot_products<Type, 3>,
                                  dot_products<Type, 4>, dot_products<Type, 5>, dot_products<Type, 6>};

void multiply_dots(const ProductBlock& block, bool a_has_tiny_values) {
  for (Index column = 0; column < divide_up(block.n, dot_columns); ++column) {
    for (Index row = 0, rows = 0; row < block.m; row += rows) {
      rows = rows_of_next_tile(block.m - row);
      if (a_has_tiny_values || !dots_by_rows<Bf16>[rows - 1](block, row, column)) {
        dots_by_rows<Bf16WithTinyValues>[rows - 1](block, row, column);
      }
    }
  }
}

}  // namespace

const WordKernels* word_kernels(InstructionSet set, const plan::Product& product) {
  static constexpr WordKernels bf16{pack_a<Bf16>, pack_b<Bf16>, multiply_panels<Bf16, Bf16WithTinyValues>,
                                    multiply_dots};
  static constexpr WordKernels i8{pack_a<I8>, pack_b<I8>, multiply_panels<I8>, nullptr};
  if (set != InstructionSet::avx512) return nullptr;
  if (product.dtype == DType::bf16 && __builtin_cpu_supports("avx512bf16")) return &bf16;
  const bool is_widening = product.dtype == DType::i8 && product.out_dtype == DType::i32;
  return is_widening && __builtin_cpu_supports("avx512vnni") ? &i8 : nullptr;
}

}  // namespace stridecheck::cpu
// NOLINTEND(modernize-avoid-c-arrays, portability-simd-intrinsics)

#else

namespace stridecheck::cpu {

const WordKernels* word_kernels(InstructionSet /*set*/, const plan::Product& /*product*/) { return nullptr; }

}  // namespace stridecheck::cpu

#endif
