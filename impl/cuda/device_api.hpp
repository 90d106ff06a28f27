#pragma once

#include "stridecheck/core/plugin.h"

namespace stridecheck::cuda {

/// The current device's memory and streams. Its functions ignore their context.
const ScDeviceApi& device_api();

}  // namespace stridecheck::cuda
