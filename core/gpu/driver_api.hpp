// The part of CUDA's driver API that is used here, declared without the toolkit. The emulator exports it
// too, and a test holds it to cuda.h.
#pragma once

#include <cstddef>
#include <cstdint>

namespace stridecheck::gpu {

// NOLINTBEGIN(performance-enum-size): the sizes are CUDA's.
enum class Result : int {
  success = 0,
  invalid_value = 1,
  out_of_memory = 2,
  illegal_address = 700,
  not_supported = 801,
};

enum class Attribute : int {
  compute_mode = 20,  ///< 0 lets any number of processes in.
  l2_bytes = 38,
  has_virtual_memory = 102,
};
// NOLINTEND(performance-enum-size)

inline constexpr unsigned non_blocking_stream = 1;

struct Location {
  int type = 1;  ///< A device.
  int id = 0;
};

struct MemoryProperties {
  int type = 1;  ///< Pinned.
  int handle_types = 0;
  Location location = {};
  void* windows_only = nullptr;
  std::uint64_t flags = 0;
};

struct Access {
  Location location = {};
  int flags = 3;  ///< Read and write.
};

using MemoryHandle = unsigned long long;
using HostFunction = void (*)(void*);

}  // namespace stridecheck::gpu

/// Each function's symbol and parameters. Device addresses, contexts, streams and events are pointers.
#define SC_DRIVER_FUNCTIONS(X)                                                                  \
  X(cuInit, unsigned)                                                                           \
  X(cuGetErrorString, Result, const char**)                                                     \
  X(cuDeviceGet, int*, int)                                                                     \
  X(cuDeviceGetAttribute, int*, Attribute, int)                                                 \
  X(cuDevicePrimaryCtxRetain, void**, int)                                                      \
  X(cuCtxPushCurrent_v2, void*)                                                                 \
  X(cuCtxPopCurrent_v2, void**)                                                                 \
  X(cuCtxSynchronize, void)                                                                     \
  X(cuStreamCreate, void**, unsigned)                                                           \
  X(cuStreamSynchronize, void*)                                                                 \
  X(cuLaunchHostFunc, void*, HostFunction, void*)                                               \
  X(cuEventCreate, void**, unsigned)                                                            \
  X(cuEventRecord, void*, void*)                                                                \
  X(cuEventElapsedTime, float*, void*, void*)                                                   \
  X(cuMemAlloc_v2, std::byte**, std::size_t)                                                    \
  X(cuMemFree_v2, std::byte*)                                                                   \
  X(cuMemcpyHtoDAsync_v2, std::byte*, const void*, std::size_t, void*)                          \
  X(cuMemcpyDtoHAsync_v2, void*, const std::byte*, std::size_t, void*)                          \
  X(cuMemcpyDtoDAsync_v2, std::byte*, const std::byte*, std::size_t, void*)                     \
  X(cuMemsetD8Async, std::byte*, unsigned char, std::size_t, void*)                             \
  X(cuMemGetAllocationGranularity, std::size_t*, const MemoryProperties*, int)                  \
  X(cuMemAddressReserve, std::byte**, std::size_t, std::size_t, std::byte*, unsigned long long) \
  X(cuMemAddressFree, std::byte*, std::size_t)                                                  \
  X(cuMemCreate, MemoryHandle*, std::size_t, const MemoryProperties*, unsigned long long)       \
  X(cuMemRelease, MemoryHandle)                                                                 \
  X(cuMemMap, std::byte*, std::size_t, std::size_t, MemoryHandle, unsigned long long)           \
  X(cuMemUnmap, std::byte*, std::size_t)                                                        \
  X(cuMemSetAccess, std::byte*, std::size_t, const Access*, std::size_t)
