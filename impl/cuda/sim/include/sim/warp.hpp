// Barriers, shuffles and votes: the points at which the emulator changes threads.
#pragma once

#include <cstring>

#include "language.hpp"

namespace stridecheck::sim {

/// Tells one barrier in the source from another.
struct Site {
  const char* file;
  int line;
};

/// Returns how many threads voted for.
SC_SIM_API int barrier(bool vote, Site site);

/// Waits for the lanes in `mask`, and returns what lane `source` brought, or poison if it took no part.
SC_SIM_API std::uint64_t exchange(unsigned mask, std::uint64_t value, int source);
SC_SIM_API unsigned ballot(unsigned mask, bool vote);

inline int lane() {
  return static_cast<int>((threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % 32);
}

template <class T>
T shuffle(unsigned mask, T value, int source) {
  static_assert(sizeof(T) <= 8);
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  bits = exchange(mask, bits, source);
  std::memcpy(static_cast<void*>(&value), &bits, sizeof value);
  return value;
}

}  // namespace stridecheck::sim

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's.
#define SC_SIM_SITE const char *file = __builtin_FILE(), int line = __builtin_LINE()
inline void __syncthreads(SC_SIM_SITE) { stridecheck::sim::barrier(false, {file, line}); }
inline int __syncthreads_count(int vote, SC_SIM_SITE) {
  return stridecheck::sim::barrier(vote != 0, {file, line});
}
inline int __syncthreads_or(int vote, SC_SIM_SITE) { return __syncthreads_count(vote, file, line) > 0; }
inline int __syncthreads_and(int vote, SC_SIM_SITE) {
  return __syncthreads_count(vote == 0, file, line) == 0;
}
#undef SC_SIM_SITE

inline void __syncwarp(unsigned mask = ~0U) { stridecheck::sim::ballot(mask, false); }
inline unsigned __ballot_sync(unsigned mask, int vote) { return stridecheck::sim::ballot(mask, vote != 0); }
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote == 0) == 0; }

template <class T>
T __shfl_sync(unsigned mask, T value, int source, int width = 32) {
  return stridecheck::sim::shuffle(mask, value, (stridecheck::sim::lane() & -width) | (source & (width - 1)));
}
template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned distance, int width = 32) {
  const int lane = stridecheck::sim::lane();
  const int source = lane - static_cast<int>(distance);
  return stridecheck::sim::shuffle(mask, value, source < (lane & -width) ? lane : source);
}
template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned distance, int width = 32) {
  const int lane = stridecheck::sim::lane();
  const int source = lane + static_cast<int>(distance);
  return stridecheck::sim::shuffle(mask, value, source > (lane | (width - 1)) ? lane : source);
}
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int bits, int width = 32) {
  const int lane = stridecheck::sim::lane();
  const int source = lane ^ bits;
  return stridecheck::sim::shuffle(mask, value, source > (lane | (width - 1)) ? lane : source);
}
// NOLINTEND(bugprone-reserved-identifier)
