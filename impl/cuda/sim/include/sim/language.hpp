// CUDA's keywords, vector types and built-in variables, and what the emulator puts behind them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <type_traits>

// NOLINTBEGIN(bugprone-*, readability-identifier-naming): the names are CUDA's.
#define SC_SIM_API __attribute__((visibility("default")))

#define __host__
#define __device__
#define __global__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// A static array would start at zero and have no guards, and so hide the faults that matter.
#define __shared__ _Pragma("GCC error \"for cuda-sim, write SC_SHARED or SC_DYNAMIC_SHARED: see plugin.cuh\"")

#define SC_SIM_VECTORS(name, T)                                                 \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                            \
  struct name##3 { T x, y, z; };                                                \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }                    \
  inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }            \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

SC_SIM_VECTORS(char, signed char)
SC_SIM_VECTORS(uchar, unsigned char)
SC_SIM_VECTORS(short, short)
SC_SIM_VECTORS(ushort, unsigned short)
SC_SIM_VECTORS(int, int)
SC_SIM_VECTORS(uint, unsigned)
SC_SIM_VECTORS(longlong, long long)
SC_SIM_VECTORS(ulonglong, unsigned long long)
SC_SIM_VECTORS(float, float)
SC_SIM_VECTORS(double, double)
#undef SC_SIM_VECTORS

struct dim3 {
  constexpr dim3(unsigned along_x = 1, unsigned along_y = 1, unsigned along_z = 1)
      : x(along_x), y(along_y), z(along_z) {}
  unsigned x, y, z;
};

// One launch runs at a time, and one of its threads.
SC_SIM_API extern uint3 threadIdx;
SC_SIM_API extern uint3 blockIdx;
SC_SIM_API extern dim3 blockDim;
SC_SIM_API extern dim3 gridDim;
inline constexpr int warpSize = 32;

using cudaStream_t = struct CUstream_st*;
// NOLINTEND(bugprone-*, readability-identifier-naming)

namespace stridecheck::sim {

struct SharedArray {
  const char* name;
  std::size_t bytes;
  std::size_t alignment;
};

/// The running block's copy of an array, or with null its dynamic shared memory.
SC_SIM_API void* shared_memory(const SharedArray* array);

struct Launch {
  const char* name;
  const void* kernel;
  dim3 grid;
  dim3 block;
  std::size_t shared_bytes;
  cudaStream_t stream;
  std::function<void()> thread = {};
};

/// A launch that breaks one of CUDA's limits sets the last error, and does not run.
SC_SIM_API void enqueue(Launch launch);

template <class... Parameters>
auto launcher(const char* name, void (*kernel)(Parameters...), dim3 grid, dim3 block,
              std::size_t shared_bytes = 0, cudaStream_t stream = nullptr) {
  static_assert((sizeof(Parameters) + ... + 0) <= 32764, "a kernel's parameters are too large");
  return [=](Parameters... arguments) {
    enqueue({name, reinterpret_cast<const void*>(kernel), grid, block, shared_bytes, stream,
             [=] { kernel(arguments...); }});
  };
}

}  // namespace stridecheck::sim
