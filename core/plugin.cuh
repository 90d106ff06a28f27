// The three spellings that let one .cu file build both with nvcc and for cuda-sim.
//
//   kernel<<<grid, block, bytes, stream>>>(x, n);   SC_LAUNCH(kernel, grid, block, bytes, stream)(x, n);
//   __shared__ float tile[32][33];                  SC_SHARED(float, tile, [32][33]);
//   extern __shared__ float row[];                  SC_DYNAMIC_SHARED(float, row);
//
// A kernel whose name holds a comma goes in parentheses.
#pragma once

#include <cuda_runtime.h>

// NOLINTBEGIN(bugprone-macro-parentheses,modernize-avoid-c-arrays): the arguments are types and declarators.
#ifdef SC_CUDA_SIM

#define SC_LAUNCH(kernel, ...) ::stridecheck::sim::launcher(#kernel, kernel, __VA_ARGS__)
#define SC_SHARED(type, name, ...)                                                                       \
  auto& name = *static_cast<std::add_pointer_t<type __VA_ARGS__>>(::stridecheck::sim::shared_memory([] { \
    static const ::stridecheck::sim::SharedArray array{#name, sizeof(type __VA_ARGS__), alignof(type)};  \
    return &array;                                                                                       \
  }()))
#define SC_DYNAMIC_SHARED(type, name) \
  type* const name = static_cast<type*>(::stridecheck::sim::shared_memory(nullptr))

#else

// clang-format off
#define SC_LAUNCH(kernel, ...) kernel<<<__VA_ARGS__>>>
// clang-format on
#define SC_SHARED(type, name, ...) __shared__ type name __VA_ARGS__
// Every declaration of one name must have one type, also across a template's instances.
#define SC_DYNAMIC_SHARED(type, name)                                \
  extern __shared__ __align__(16) unsigned char sc_dynamic_shared[]; \
  type* const name = reinterpret_cast<type*>(sc_dynamic_shared)

#endif
// NOLINTEND(bugprone-macro-parentheses,modernize-avoid-c-arrays)
