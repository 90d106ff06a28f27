// Our declarations of the driver's API, against the toolkit's header and its stub of the library.
#include "stridecheck/core/gpu/driver_api.hpp"

#include <cuda.h>
#include <dlfcn.h>
#include <gtest/gtest.h>

// cuda.h renames it to a version that older drivers lack. The two take the same arguments.
#undef cuEventElapsedTime
extern "C" decltype(cuEventElapsedTime_v2) cuEventElapsedTime;  // NOLINT(readability-identifier-naming)

namespace stridecheck::gpu {
namespace {

/// What a calling convention knows of a parameter, and for a pointer the size of what is written there.
template <class Ours, class Theirs>
constexpr bool passes_alike() {
  using Pointee = std::remove_pointer_t<Theirs>;
  if constexpr (std::is_pointer_v<Theirs> && (std::is_scalar_v<Pointee> || std::is_const_v<Pointee>) &&
                !std::is_void_v<Pointee>) {
    if (sizeof(std::remove_pointer_t<Ours>) != sizeof(Pointee)) return false;
  }
  return sizeof(Ours) == sizeof(Theirs) && !std::is_floating_point_v<Theirs>;
}

template <class... Ours, class... Theirs>
constexpr bool is_called_alike(Result (* /*ours*/)(Ours...), CUresult (* /*theirs*/)(Theirs...)) {
  return (passes_alike<Ours, Theirs>() && ...);
}

TEST(DriverApi, HasTheToolkitsFunctions) {
  void* stub = dlopen(CUDA_DRIVER_STUB, RTLD_NOW | RTLD_LOCAL);
  ASSERT_NE(stub, nullptr) << dlerror();
#define SC_EXPECT(name, ...)                                                                                 \
  EXPECT_TRUE(is_called_alike(static_cast<Result (*)(__VA_ARGS__)>(nullptr), decltype(&::name){})) << #name; \
  EXPECT_NE(dlsym(stub, #name), nullptr) << #name;
  SC_DRIVER_FUNCTIONS(SC_EXPECT)
#undef SC_EXPECT
}

TEST(DriverApi, HasTheToolkitsConstants) {
  for (const auto& [ours, theirs] : std::initializer_list<std::pair<Result, CUresult>>{
           {Result::success, CUDA_SUCCESS},
           {Result::invalid_value, CUDA_ERROR_INVALID_VALUE},
           {Result::out_of_memory, CUDA_ERROR_OUT_OF_MEMORY},
           {Result::illegal_address, CUDA_ERROR_ILLEGAL_ADDRESS},
           {Result::not_supported, CUDA_ERROR_NOT_SUPPORTED}}) {
    EXPECT_EQ(static_cast<int>(ours), theirs);
  }
  EXPECT_EQ(static_cast<int>(Attribute::compute_mode), CU_DEVICE_ATTRIBUTE_COMPUTE_MODE);
  EXPECT_EQ(static_cast<int>(Attribute::l2_bytes), CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  EXPECT_EQ(static_cast<int>(Attribute::has_virtual_memory),
            CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED);
  EXPECT_EQ(non_blocking_stream, CU_STREAM_NON_BLOCKING);
}

TEST(DriverApi, HasTheToolkitsStructs) {
  const auto properties = std::bit_cast<CUmemAllocationProp>(MemoryProperties{.location = {.id = 5}});
  EXPECT_EQ(properties.type, CU_MEM_ALLOCATION_TYPE_PINNED);
  EXPECT_EQ(properties.requestedHandleTypes, CU_MEM_HANDLE_TYPE_NONE);
  EXPECT_EQ(properties.location.type, CU_MEM_LOCATION_TYPE_DEVICE);
  EXPECT_EQ(properties.location.id, 5);
  const auto access = std::bit_cast<CUmemAccessDesc>(Access{{.id = 5}});
  EXPECT_EQ(access.location.id, 5);
  EXPECT_EQ(access.flags, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
}

}  // namespace
}  // namespace stridecheck::gpu
