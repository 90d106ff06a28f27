#pragma once

#include <cuda_runtime.h>

#include <stdexcept>
#include <string>

namespace stridecheck::sim {

/// A call that CUDA would refuse. The driver's codes are the runtime's.
class Error : public std::runtime_error {
 public:
  Error(cudaError_t code, const std::string& text) : std::runtime_error(text), code_(code) {}
  cudaError_t code() const { return code_; }

 private:
  cudaError_t code_;
};

/// What would be an error of the device. As on one, it makes every later call fail.
class Fault : public Error {
 public:
  explicit Fault(const std::string& text, cudaError_t code = cudaErrorLaunchFailure) : Error(code, text) {}
};

inline void require(bool condition, const char* otherwise, cudaError_t code = cudaErrorInvalidValue) {
  if (!condition) throw Error(code, otherwise);
}

/// A NaN in every float type, and far from any small integer.
inline constexpr unsigned long long poison = 0x7FF97FF97FF97FF9;

}  // namespace stridecheck::sim
