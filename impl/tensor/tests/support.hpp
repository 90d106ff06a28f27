#pragma once

#include <gmock/gmock.h>

#include "stridecheck/impl/tensor/ops.hpp"

namespace stridecheck::tensor {

using Values = std::vector<double>;

inline Values values(const Tensor& tensor) { return tensor.to(Device::cpu).to_vector<double>(); }

inline auto refuses(const char* message) {
  return testing::ThrowsMessage<InputError>(testing::HasSubstr(message));
}

/// A test that runs on each device that is always there.
class OnEachDevice : public testing::TestWithParam<Device> {
 protected:
  static Tensor ramp(const Dims& shape, DType dtype = DType::f32) {
    return arange(volume(shape), dtype, GetParam()).view(shape);
  }
};

#define SC_ON_EACH_DEVICE(suite)                                                          \
  INSTANTIATE_TEST_SUITE_P(Tensor, suite, testing::Values(Device::cpu, Device::cuda_sim), \
                           [](const auto& on) { return on.param == Device::cpu ? "cpu" : "cuda_sim"; })

}  // namespace stridecheck::tensor
