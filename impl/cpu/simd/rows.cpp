// The tables of row kernels.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stridecheck/impl/cpu/simd/rows.cpp"
#include <hwy/foreach_target.h>

#include "stridecheck/impl/cpu/simd/across-inl.hpp"
#include "stridecheck/impl/cpu/simd/along-inl.hpp"
#include "stridecheck/impl/cpu/simd/dispatch.hpp"
#include "stridecheck/impl/cpu/simd/integers-inl.hpp"
#include "stridecheck/impl/cpu/simd/norm_along-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridecheck::cpu::HWY_NAMESPACE {
namespace {

/// Wrapping sums do not depend on order, so the compiler is free to vectorise these.
template <DType Type>
void sum_integers(const RowTile& tile, Statistic /*statistic*/, Summaries result) {
  using T = std::make_unsigned_t<IntegerOf<Type>>;
  using Element [[gnu::aligned(1), gnu::may_alias]] = T;
  const Index lanes = tile.along_terms ? tile.rows : tile.columns;
  const Index columns = tile.columns;
  std::array<T, plan::max_block_lanes> totals;
  std::fill_n(totals.begin(), lanes, 0);
  for (Index row = 0; row < tile.rows; ++row) {
    const auto* x = reinterpret_cast<const Element*>(tile.x.row(row));
    if (tile.along_terms) {
      T total = 0;
#pragma omp simd reduction(+ : total)
      for (Index i = 0; i < columns; ++i) total += x[i];
      totals[row] = total;
    } else {
#pragma omp simd
      for (Index i = 0; i < columns; ++i) totals[i] += x[i];
    }
    tile.ahead.did(columns * bytes_of(Type));
  }
  for (Index i = 0; i < lanes; ++i) {
    const std::uint64_t total = totals[i];
    std::memcpy(&result.first[i], &total, sizeof total);
  }
}

template <DType Type>
void summarise(const RowTile& tile, Statistic statistic, Summaries result) {
  (tile.along_terms ? Along<Type>::summarise : Across<Type>::summarise)(tile, statistic, result);
}

template <DType Type>
void scale(const RowTile& tile, Scales scales) {
  (tile.along_terms ? Along<Type>::scale : Across<Type>::scale)(tile, scales);
}

template <DType Type>
void exponentiate(const RowTile& tile, Scales scales) {
  (tile.along_terms ? Along<Type>::exponentiate : Across<Type>::exponentiate)(tile, scales);
}

template <DType Type>
void softmax(const RowTile& tile, std::byte* powers) {
  (tile.along_terms ? Along<Type>::softmax : Across<Type>::softmax)(tile, powers);
}

template <DType Type>
void normalise(const RowTile& tile, Statistic statistic, Epsilon eps) {
  (tile.along_terms ? NormAlong<Type>::normalise : Across<Type>::normalise)(tile, statistic, eps);
}

template <DType Type>
constexpr RowKernels kernels_for() {
  if constexpr (!dtypes::numbers.has(Type)) {
    return {};
  } else if constexpr (is_float(Type)) {
    return {summarise<Type>, scale<Type>, exponentiate<Type>, softmax<Type>, normalise<Type>};
  } else {
    return {sum_integers<Type>, nullptr, nullptr, nullptr, nullptr};
  }
}

const RowKernels& find_row_kernels(DType dtype) {
  static constexpr auto table = for_each_dtype([]<DType Type> { return kernels_for<wrapping_twin(Type)>(); });
  return table[static_cast<std::size_t>(dtype)];
}

}  // namespace
}  // namespace stridecheck::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stridecheck::cpu {

const RowKernels& row_kernels(InstructionSet set, DType dtype) {
  return STRIDECHECK_FOR(set, find_row_kernels)(dtype);
}

}  // namespace stridecheck::cpu
#endif
