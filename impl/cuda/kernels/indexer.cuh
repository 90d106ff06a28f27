// Turns a position into byte offsets, with a multiplication and a shift in place of each division.
// The arithmetic is in 32 bits wherever counts and spans allow it.
#pragma once

#include <cuda_runtime.h>

#include <bit>

#include "stridecheck/impl/plan/loop_nest.hpp"

#ifdef __CUDACC__
#define SC_UNROLL _Pragma("unroll")
#define SC_ROLLED _Pragma("unroll 1")
#else
#define SC_UNROLL
#define SC_ROLLED
#endif

namespace stridecheck::cuda {

/// std::array's functions are not for the device.
template <class T, int Size>
struct Array {
  __host__ __device__ T& operator[](int i) { return items[i]; }
  __host__ __device__ const T& operator[](int i) const { return items[i]; }

  T items[Size];  // NOLINT(modernize-avoid-c-arrays)
};

template <class T>
__device__ T lesser(T a, T b) {
  return b < a ? b : a;
}

/// Divides numbers below 2^63, or in 32 bits those below 2^31. The multiplier is rounded up, by so
/// little that no quotient changes.
class Divider {
 public:
  Divider() = default;
  explicit Divider(Index divisor)
      : divisor_(divisor), shift_(static_cast<int>(std::bit_width(static_cast<std::uint64_t>(divisor - 1)))) {
    const auto by = static_cast<std::uint64_t>(divisor);
    wide_ = static_cast<std::uint64_t>(((__uint128_t{1} << (63 + shift_)) + by - 1) / by);
    narrow_ = static_cast<std::uint32_t>(((__uint128_t{1} << (31 + shift_)) + by - 1) / by);
  }

  __host__ __device__ Index divisor() const { return divisor_; }

  /// Leaves the quotient in `number`, and returns the remainder.
  template <class Integer>
  __device__ Integer take_from(Integer& number) const {
    const Integer whole = number;
    if constexpr (sizeof(Integer) == 4) {
      number = static_cast<Integer>(__umulhi(static_cast<std::uint32_t>(whole) << 1, narrow_) >> shift_);
    } else {
      number = static_cast<Integer>(__umul64hi(static_cast<std::uint64_t>(whole) << 1, wide_) >> shift_);
    }
    return whole - number * static_cast<Integer>(divisor_);
  }

 private:
  Index divisor_ = 1;
  std::uint64_t wide_ = 0;
  std::uint32_t narrow_ = 0;
  int shift_ = 0;
};

template <int Operands>
struct Place {
  Array<Index, Operands> offset;
  Index innermost;  ///< The index along the first axis.
};

class Indexer {
 public:
  Indexer() = default;
  explicit Indexer(std::span<const plan::Axis> axes) : last_(std::max(static_cast<int>(axes.size()), 1) - 1) {
    plan::PerOperand span{};
    for (std::size_t i = 0; i < axes.size(); ++i) {
      Axis& axis = axes_[static_cast<int>(i)];
      axis.extent = Divider(axes[i].extent);
      for (int k = 0; k < plan::max_operands; ++k) {
        axis.stride_bytes[k] = axes[i].extent > 1 ? axes[i].stride_bytes[k] : 0;
        span[k] += std::abs(axis.stride_bytes[k]) * (axes[i].extent - 1);
      }
    }
    narrow_ = std::max(plan::volume(axes), std::ranges::max(span)) < Index{1} << 31;
  }

  /// For this many operands, from number `first` on.
  template <int Operands>
  __device__ Place<Operands> place(Index position, int first = 0) const {
    return narrow_ ? walk<Operands>(static_cast<int>(position), first) : walk<Operands>(position, first);
  }

 private:
  struct Axis {
    Divider extent;
    Array<Index, plan::max_operands> stride_bytes;
  };

  template <int Operands, class Integer>
  __device__ Place<Operands> walk(Integer position, int first) const {
    Array<Integer, Operands> offset{};
    Integer innermost = position;
    SC_ROLLED
    for (int i = 0; i < last_; ++i) {
      const Integer index = axes_[i].extent.take_from(position);
      if (i == 0) innermost = index;
      SC_UNROLL
      for (int k = 0; k < Operands; ++k) {
        offset[k] += index * static_cast<Integer>(axes_[i].stride_bytes[first + k]);
      }
    }
    Place<Operands> found{{}, innermost};
    SC_UNROLL
    for (int k = 0; k < Operands; ++k) {
      found.offset[k] = offset[k] + position * static_cast<Integer>(axes_[last_].stride_bytes[first + k]);
    }
    return found;
  }

  Array<Axis, 2 * max_rank> axes_{};
  int last_ = 0;
  bool narrow_ = true;
};

}  // namespace stridecheck::cuda
