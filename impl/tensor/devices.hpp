// Memory and calls on each device. All of a device's work goes on one stream, so it happens in order.
#pragma once

#include "stridecheck/core/call.hpp"
#include "stridecheck/impl/tensor/tensor.hpp"

namespace stridecheck::tensor {

inline bool is_host(Device device) { return device == Device::cpu || device == Device::reference; }

/// The GPU that was current when the device was first used.
int gpu_number(Device device);

/// Throws std::bad_alloc, or InputError for a device that is not there.
std::shared_ptr<void> allocate(Device device, Index bytes);

void execute(Device device, const Call& call);

/// Each returns once the host's memory is free again.
void upload(Device device, void* to, const void* from, Index bytes);
void download(Device device, void* to, const void* from, Index bytes);

}  // namespace stridecheck::tensor
