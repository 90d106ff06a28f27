#include "stridecheck/impl/cuda/gpu/cublas.hpp"

#include <cublas_v2.h>
#include <dlfcn.h>

#include <mutex>

namespace stridecheck::cuda {
namespace {

/// The header overloads this name, so its type cannot be taken from there.
using GemmFunction = cublasStatus_t (*)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                                        const void*, const void*, cudaDataType, int, long long, const void*,
                                        cudaDataType, int, long long, const void*, void*, cudaDataType, int,
                                        long long, int, cublasComputeType_t, cublasGemmAlgo_t);
static_assert(std::is_pointer_v<decltype(static_cast<GemmFunction>(&cublasGemmStridedBatchedEx))>);

void* open_library() {
  const std::string name = fmt::format("libcublas.so.{}", CUBLAS_VER_MAJOR);
  const char* home = std::getenv("CUDA_HOME");
  for (const std::string& path :
       {name, fmt::format("{}/lib64/{}", home != nullptr ? home : "/usr/local/cuda", name)}) {
    if (void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) return library;
  }
  return nullptr;
}

void* library() {
  static void* const opened = open_library();
  return opened;
}

template <class Function>
Function find(const char* name) {
  void* symbol = dlsym(library(), name);
  if (symbol == nullptr) throw std::runtime_error(fmt::format("cuBLAS lacks {}", name));
  return reinterpret_cast<Function>(symbol);
}

void check(cublasStatus_t status, std::string_view what) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw std::runtime_error(
      fmt::format("{}: {}", what, find<decltype(&cublasGetStatusString)>("cublasGetStatusString")(status)));
}

cublasHandle_t make_handle() {
  cublasHandle_t handle = nullptr;
  check(find<decltype(&cublasCreate_v2)>("cublasCreate_v2")(&handle), "cublasCreate");
  check(find<decltype(&cublasSetMathMode)>("cublasSetMathMode")(
            handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION),
        "cublasSetMathMode");
  return handle;
}

cublasOperation_t operation(const plan::GemmMatrix& matrix) {
  return matrix.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

}  // namespace

bool has_cublas() { return library() != nullptr; }

void cublas_gemm(const plan::GemmCall& call, void* stream) {
  static cublasHandle_t handle = make_handle();
  static const auto set_stream = find<decltype(&cublasSetStream_v2)>("cublasSetStream_v2");
  static const auto gemm = find<GemmFunction>("cublasGemmStridedBatchedEx");
  static std::mutex mutex;

  const cudaDataType type =
      std::array{CUDA_R_16F, CUDA_R_16BF, CUDA_R_32F, CUDA_R_64F}.at(static_cast<int>(call.dtype));
  const bool wide = call.dtype == DType::f64;
  const std::array narrow{static_cast<float>(call.alpha), static_cast<float>(call.beta)};
  const void* alpha = wide ? static_cast<const void*>(&call.alpha) : &narrow[0];
  const void* beta = wide ? static_cast<const void*>(&call.beta) : &narrow[1];
  const auto& [a, b, c] = std::tie(call.a, call.b, call.c);
  const std::scoped_lock lock(mutex);
  check(set_stream(handle, static_cast<cudaStream_t>(stream)), "cublasSetStream");
  check(gemm(handle, operation(a), operation(b), call.m, call.n, call.k, alpha, a.origin, type, a.leading,
             a.batch_stride, b.origin, type, b.leading, b.batch_stride, beta, c.origin, type, c.leading,
             c.batch_stride, call.batch, wide ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
        "cublasGemmStridedBatchedEx");
}

}  // namespace stridecheck::cuda
