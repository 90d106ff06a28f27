// To and from DLPack, never with a copy.
#pragma once

#include <dlpack/dlpack.h>

#include "stridecheck/impl/tensor/tensor.hpp"

#pragma GCC visibility push(default)
namespace stridecheck::tensor {

/// It keeps the elements alive until its deleter is called. The device's work is waited for first.
/// Memory of cuda_sim is kDLExtDev, since no real GPU can read it.
DLManagedTensor* to_dlpack(const Tensor& tensor);

/// Takes it over, also where it throws. Its producer must have finished writing it.
Tensor from_dlpack(DLManagedTensor* managed);

}  // namespace stridecheck::tensor
#pragma GCC visibility pop
