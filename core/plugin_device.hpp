#pragma once

#include "stridecheck/core/device.hpp"

namespace stridecheck {

/// The device that a plugin's own functions stand for.
std::shared_ptr<const Device> plugin_device(const ScDeviceApi& api, void* context);

}  // namespace stridecheck
