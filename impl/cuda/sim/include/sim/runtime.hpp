// The part of CUDA's runtime API that launchers use.
//
// Work on a stream that was created waits until something synchronises with it. Work on the default
// stream runs at once. So a kernel on the wrong stream always overtakes its producer.
#pragma once

#include "language.hpp"

// NOLINTBEGIN(performance-enum-size, readability-identifier-naming): the names and values are CUDA's.
enum cudaError_t {
  cudaSuccess = 0,
  cudaErrorInvalidValue = 1,
  cudaErrorMemoryAllocation = 2,
  cudaErrorInvalidConfiguration = 9,
  cudaErrorLaunchFailure = 719,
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
  cudaDevAttrL2CacheSize = 38,
  cudaDevAttrMaxSharedMemoryPerBlockOptin = 97,
};
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize = 8 };
inline constexpr unsigned cudaStreamDefault = 0;
inline constexpr unsigned cudaStreamNonBlocking = 1;
using cudaEvent_t = struct CUevent_st*;

/// For the latest error of this thread, it tells the whole story.
SC_SIM_API const char* cudaGetErrorString(cudaError_t error);
SC_SIM_API cudaError_t cudaGetLastError();
SC_SIM_API cudaError_t cudaPeekAtLastError();

SC_SIM_API cudaError_t cudaGetDevice(int* device);
SC_SIM_API cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device);
SC_SIM_API cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value);
SC_SIM_API cudaError_t cudaDeviceSynchronize();

SC_SIM_API cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags);
inline cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  return cudaStreamCreateWithFlags(stream, cudaStreamDefault);
}
SC_SIM_API cudaError_t cudaStreamDestroy(cudaStream_t stream);
SC_SIM_API cudaError_t cudaStreamSynchronize(cudaStream_t stream);

SC_SIM_API cudaError_t cudaEventCreate(cudaEvent_t* event);
SC_SIM_API cudaError_t cudaEventDestroy(cudaEvent_t event);
SC_SIM_API cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream = nullptr);
SC_SIM_API cudaError_t cudaEventSynchronize(cudaEvent_t event);
SC_SIM_API cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t stop);

SC_SIM_API cudaError_t cudaMalloc(void** memory, std::size_t bytes);
SC_SIM_API cudaError_t cudaFree(void* memory);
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
cudaError_t cudaMallocAsync(T** memory, std::size_t bytes, cudaStream_t /*stream*/) {
  return cudaMalloc(memory, bytes);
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
