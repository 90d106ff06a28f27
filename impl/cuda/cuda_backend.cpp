#include "stridecheck/impl/cuda/cuda_backend.hpp"

#include "stridecheck/impl/cuda/kernels/kernels.hpp"
#include "stridecheck/impl/cuda/platform.hpp"

#ifdef SC_CUDA_SIM
#include "stridecheck/impl/cuda/sim/emulator.hpp"
#endif

namespace stridecheck::cuda {

CudaBackend::CudaBackend(std::string_view variant)
    : device_(platform::require_device()), is_tiny_(variant == "tiny") {
  const std::vector<std::string> known = CudaBackend::variants();
  if (!variant.empty() && std::ranges::count(known, variant) == 0) {
    refuse("no variant '{}'; it has: tiny{}", variant, known.size() > 1 ? " harsh" : "");
  }
#ifdef SC_CUDA_SIM
  if (variant == "harsh") device_ = sim::harsh_gpu;
#endif
  platform::require_code(any_kernel());
  context.tuning = is_tiny_ ? Tuning::tiny() : Tuning::for_this_device();
  if (!is_tiny_) context.gemm = platform::gemm_library();
}

std::string CudaBackend::description() const {
  const std::string without = is_tiny_ ? "without cuBLAS" : "WITHOUT cuBLAS, which was not found";
  return fmt::format("stridecheck's CUDA kernels, on {}, {}", platform::device_name(device_),
                     context.gemm != nullptr ? "with " + context.gemm->name : without);
}

std::uint32_t CudaBackend::flags() const { return SC_ANY_OVERLAP | SC_CANONICAL | platform::flags(); }

std::vector<std::string> CudaBackend::variants() const {
  if (platform::flags() == SC_EMULATED) return {"tiny", "harsh"};
  return {"tiny"};
}

void CudaBackend::start(const Call& call, int /*threads*/, void* stream) {
  Context on_stream = context;
  on_stream.stream = static_cast<cudaStream_t>(stream);
  if (!is_tiny_ && current_device() != device_) on_stream.tuning = Tuning::for_this_device();
  run(call, on_stream);
}

}  // namespace stridecheck::cuda
