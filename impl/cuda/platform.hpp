// What the machine offers the kernels. But for cuBLAS, a GPU and the emulator run the same code.
#pragma once

#include "stridecheck/core/plugin.h"
#include "stridecheck/impl/cuda/context.hpp"

namespace stridecheck::cuda::platform {

/// SC_EMULATED, or nothing.
std::uint32_t flags();

/// The current device's number. Throws InputError, with the reason, if there is none that this runtime can
/// use.
int require_device();
std::string device_name(int device);
/// Throws InputError unless the current device can run this kernel's code, which the driver may have to
/// compile first.
void require_code(const void* kernel);

/// cuBLAS, which is loaded on the first call, or its stand-in. Null where it is missing.
const GemmLibrary* gemm_library();

/// In stream order, on a device that has memory pools. On any other, the release waits for the device.
cudaError_t allocate_scratch(void** memory, std::size_t bytes, cudaStream_t stream);
cudaError_t release_scratch(void* memory, cudaStream_t stream);

}  // namespace stridecheck::cuda::platform
