#pragma once

#include "stridecheck/core/host_backend.hpp"
#include "stridecheck/impl/cuda/cuda.hpp"
#include "stridecheck/impl/cuda/device_api.hpp"
#include "stridecheck/impl/cuda/platform.hpp"

namespace stridecheck::cuda {

/// The variant "tiny" uses Tuning::tiny(), and does without cuBLAS.
class CudaBackend : public BackendImplementation {
 public:
  explicit CudaBackend(std::string_view variant) : device_name_(platform::require_device()) {
    if (!variant.empty() && variant != "tiny") refuse("no variant '{}'; it has: tiny", variant);
    context.tuning = variant.empty() ? Tuning::for_this_device() : Tuning::tiny();
    if (variant.empty()) context.find_gemm = platform::find_gemm;
  }

  std::string description() const override { return "stridecheck's CUDA kernels, on " + device_name_; }
  std::uint32_t flags() const override { return SC_ANY_OVERLAP | SC_CANONICAL | platform::flags(); }
  std::vector<std::string> variants() const override { return {"tiny"}; }
  DLDevice device() const override { return {kDLCUDA, 0}; }
  const ScDeviceApi* device_api() const override { return &cuda::device_api(); }
  bool supports(const Op& /*op*/, DType /*dtype*/) const override { return true; }

  void start(const Call& call, int /*threads*/, void* stream) override {
    Context on_stream = context;
    on_stream.stream = static_cast<cudaStream_t>(stream);
    run(call, on_stream);
  }

  Context context;

 private:
  std::string device_name_;
};

}  // namespace stridecheck::cuda
