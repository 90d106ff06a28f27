// The part of CUDA's runtime API that launchers use.
#pragma once

#include "language.hpp"

// NOLINTBEGIN(performance-enum-size, readability-identifier-naming): the names and values are CUDA's.
#define CUDART_VERSION 13000

enum cudaError_t {
  cudaSuccess = 0,
  cudaErrorInvalidValue = 1,
  cudaErrorMemoryAllocation = 2,
  cudaErrorInitializationError = 3,
  cudaErrorInvalidConfiguration = 9,
  cudaErrorInsufficientDriver = 35,
  cudaErrorDevicesUnavailable = 46,
  cudaErrorInvalidDevice = 101,
  cudaErrorDeviceUninitialized = 201,
  cudaErrorNoKernelImageForDevice = 209,
  cudaErrorUnsupportedPtxVersion = 222,
  cudaErrorInvalidResourceHandle = 400,
  cudaErrorNotReady = 600,
  cudaErrorIllegalAddress = 700,
  cudaErrorLaunchFailure = 719,
  cudaErrorNotSupported = 801,
};
enum cudaMemcpyKind {
  cudaMemcpyHostToDevice = 1,
  cudaMemcpyDeviceToHost = 2,
  cudaMemcpyDeviceToDevice = 3,
  cudaMemcpyDefault = 4,
};
enum cudaDeviceAttr {
  cudaDevAttrMaxThreadsPerBlock = 1,
  cudaDevAttrMaxSharedMemoryPerBlock = 8,
  cudaDevAttrWarpSize = 10,
  cudaDevAttrMultiProcessorCount = 16,
  cudaDevAttrComputeMode = 20,
  cudaDevAttrL2CacheSize = 38,
  cudaDevAttrComputeCapabilityMajor = 75,
  cudaDevAttrComputeCapabilityMinor = 76,
  cudaDevAttrMaxSharedMemoryPerBlockOptin = 97,
  cudaDevAttrMemoryPoolsSupported = 115,
};
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize = 8 };
enum cudaMemAllocationType { cudaMemAllocationTypePinned = 1 };
enum cudaMemLocationType { cudaMemLocationTypeDevice = 1 };
enum cudaMemPoolAttr { cudaMemPoolAttrReleaseThreshold = 4 };

struct cudaDeviceProp {
  char name[256] = {};  // NOLINT(modernize-avoid-c-arrays)
  int major;
  int minor;
  int multiProcessorCount;
};
struct cudaFuncAttributes {
  int maxThreadsPerBlock;
};
struct cudaMemLocation {
  cudaMemLocationType type;
  int id;
};
struct cudaMemPoolProps {
  cudaMemAllocationType allocType;
  cudaMemLocation location;
};
using cudaMemPool_t = struct CUmemPoolHandle_st*;
inline constexpr unsigned cudaStreamDefault = 0;
inline constexpr unsigned cudaStreamNonBlocking = 1;
using cudaEvent_t = struct CUevent_st*;

/// For the latest error of this thread, it tells the whole story.
SC_SIM_API const char* cudaGetErrorString(cudaError_t error);
SC_SIM_API cudaError_t cudaGetLastError();
SC_SIM_API cudaError_t cudaPeekAtLastError();

SC_SIM_API cudaError_t cudaDriverGetVersion(int* version);
SC_SIM_API cudaError_t cudaGetDeviceCount(int* count);
SC_SIM_API cudaError_t cudaGetDevice(int* device);
SC_SIM_API cudaError_t cudaSetDevice(int device);
SC_SIM_API cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device);
SC_SIM_API cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel);
SC_SIM_API cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device);
SC_SIM_API cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value);
SC_SIM_API cudaError_t cudaDeviceSynchronize();

SC_SIM_API cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags);
inline cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  return cudaStreamCreateWithFlags(stream, cudaStreamDefault);
}
SC_SIM_API cudaError_t cudaStreamDestroy(cudaStream_t stream);
SC_SIM_API cudaError_t cudaStreamSynchronize(cudaStream_t stream);
SC_SIM_API cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags = 0);

SC_SIM_API cudaError_t cudaEventCreate(cudaEvent_t* event);
SC_SIM_API cudaError_t cudaEventDestroy(cudaEvent_t event);
SC_SIM_API cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream = nullptr);
SC_SIM_API cudaError_t cudaEventSynchronize(cudaEvent_t event);
SC_SIM_API cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t stop);

SC_SIM_API cudaError_t cudaMalloc(void** memory, std::size_t bytes);
SC_SIM_API cudaError_t cudaFree(void* memory);
SC_SIM_API cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties);
SC_SIM_API cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value);
SC_SIM_API cudaError_t cudaMallocFromPoolAsync(void** memory, std::size_t bytes, cudaMemPool_t pool,
                                               cudaStream_t stream);
SC_SIM_API cudaError_t cudaFreeAsync(void* memory, cudaStream_t stream);
SC_SIM_API cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                                       cudaStream_t stream = nullptr);
SC_SIM_API cudaError_t cudaMemsetAsync(void* memory, int value, std::size_t bytes,
                                       cudaStream_t stream = nullptr);

template <class T>
cudaError_t cudaMalloc(T** memory, std::size_t bytes) {
  return cudaMalloc(reinterpret_cast<void**>(memory), bytes);
}
template <class T>
cudaError_t cudaMallocAsync(T** memory, std::size_t bytes, cudaStream_t stream) {
  return cudaMallocFromPoolAsync(reinterpret_cast<void**>(memory), bytes, nullptr, stream);
}
inline cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  return cudaMemcpyAsync(to, from, bytes, kind);
}
inline cudaError_t cudaMemset(void* memory, int value, std::size_t bytes) {
  return cudaMemsetAsync(memory, value, bytes);
}
template <class... Parameters>
cudaError_t cudaFuncSetAttribute(void (*kernel)(Parameters...), cudaFuncAttribute attribute, int value) {
  return cudaFuncSetAttribute(reinterpret_cast<const void*>(kernel), attribute, value);
}
// NOLINTEND(performance-enum-size, readability-identifier-naming)
