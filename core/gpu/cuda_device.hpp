#pragma once

#include "stridecheck/core/device.hpp"
#include "stridecheck/core/gpu/driver.hpp"

namespace stridecheck::gpu {

/// A GPU's primary context, which CUDA's runtime and PyTorch use too. The context is made at the first use,
/// and lasts as long as the process. Throws InputError if there is no such GPU.
std::shared_ptr<const Device> cuda_device(const Driver& driver, int number);

}  // namespace stridecheck::gpu
