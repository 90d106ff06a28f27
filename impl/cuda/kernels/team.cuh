// Merges a value over a team: the threads of a block whose numbers differ only in one range of bits.
#pragma once

#include "stridecheck/impl/cuda/kernels/indexer.cuh"

namespace stridecheck::cuda {

/// Blocks are whole warps, and all their threads must call merge().
class Team {
 public:
  /// `spacing` threads lie between one member and the next. Both are powers of two.
  Team(int size, int spacing)
      : low_(std::countr_zero(static_cast<unsigned>(spacing))),
        high_(low_ + std::countr_zero(static_cast<unsigned>(size))) {}

  __device__ int size() const { return 1 << (high_ - low_); }
  __device__ int member() const { return thread() >> low_ & (size() - 1); }
  /// Of the block's teams.
  __device__ int number() const { return (thread() >> high_ << low_) | (thread() & ((1 << low_) - 1)); }

  /// How many values merge() needs shared memory for.
  int shared_values(int threads) const {
    return high_ > warp_bits ? threads >> (first_block_bit() - low_) : 0;
  }

  /// Every member gets the result. A Value has the two functions of Sum, below.
  template <class Value>
  __device__ Value merge(Value value, Value* shared) const {
    if (high_ <= warp_bits) return shuffled(value, high_ - low_);
    // Each warp leaves its part in shared memory, and then merges all the parts for itself.
    const int in_warp_bits = first_block_bit() - low_;
    const int parts = size() >> in_warp_bits;
    const int teams = static_cast<int>(blockDim.x) >> (high_ - low_);
    const int place = member() & ((1 << in_warp_bits) - 1);
    value = shuffled(value, in_warp_bits);
    if (place == 0) shared[(member() >> in_warp_bits) * teams + number()] = value;
    __syncthreads();
    value = shared[(place & (parts - 1)) * teams + number()];
    SC_ROLLED
    for (int part = place + (1 << in_warp_bits); part < parts; part += 1 << in_warp_bits) {
      value = value.merged(shared[part * teams + number()]);
    }
    __syncthreads();
    return shuffled(value, lesser(in_warp_bits, high_ - first_block_bit()));
  }

 private:
  static constexpr int warp_bits = 5;

  __device__ static int thread() { return static_cast<int>(threadIdx.x); }
  __host__ __device__ int first_block_bit() const { return low_ > warp_bits ? low_ : warp_bits; }

  template <class Value>
  __device__ Value shuffled(Value value, int bits) const {
    SC_ROLLED
    for (int bit = low_; bit < low_ + bits; ++bit) {
      value = value.merged(value.map([bit](auto field) { return __shfl_xor_sync(~0U, field, 1 << bit); }));
    }
    return value;
  }

  int low_;
  int high_;
};

/// The simplest value that a team can merge.
template <class T>
struct Sum {
  __device__ Sum merged(const Sum& other) const { return {total + other.total}; }
  template <class Function>
  __device__ Sum map(Function function) const {
    return {function(total)};
  }

  T total;
};

/// It keeps a NaN.
template <class T>
struct Largest {
  __device__ Largest merged(const Largest& other) const {
    return other.value > value || isnan(other.value) ? other : *this;
  }

  template <class Function>
  __device__ Largest map(Function function) const {
    return {function(value)};
  }

  T value;
};

}  // namespace stridecheck::cuda
