// A library with cuBLAS's name and declarations, which hands its work to the test that loaded it.
#include <map>

#pragma GCC visibility push(default)
#include <cublas_v2.h>

#include "host_gemm.hpp"
#pragma GCC visibility pop

// NOLINTBEGIN(readability-*): the names are cuBLAS's.
struct cublasContext {
  cudaStream_t stream = nullptr;
  cublasMath_t mode = CUBLAS_DEFAULT_MATH;
};

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  static cublasContext context;
  *handle = &context;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGetProperty(libraryPropertyType type, int* value) {
  *value = type == MAJOR_VERSION ? CUBLAS_VER_MAJOR : 99;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  handle->mode = mode;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

const char* cublasGetStatusString(cublasStatus_t /*status*/) {
  return "the types or the math mode are wrong";
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t transa,
                                          cublasOperation_t transb, int m, int n, int k, const void* alpha,
                                          const void* A, cudaDataType Atype, int lda, long long strideA,
                                          const void* B, cudaDataType Btype, int ldb, long long strideB,
                                          const void* beta, void* C, cudaDataType Ctype, int ldc,
                                          long long strideC, int batchCount, cublasComputeType_t computeType,
                                          cublasGemmAlgo_t /*algo*/) {
  using namespace stridecheck;
  const bool wide = Ctype == CUDA_R_64F;
  if (Atype != Btype || (Ctype != Atype && Ctype != CUDA_R_32F) ||
      computeType != (wide ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F) ||
      handle->mode != CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  const auto scalar = [wide](const void* at) {
    return wide ? *static_cast<const double*>(at) : *static_cast<const float*>(at);
  };
  const auto bytes = [](const void* at) { return static_cast<std::byte*>(const_cast<void*>(at)); };
  const std::map<cudaDataType, DType> dtypes{{CUDA_R_16F, DType::f16},
                                             {CUDA_R_16BF, DType::bf16},
                                             {CUDA_R_32F, DType::f32},
                                             {CUDA_R_64F, DType::f64}};
  cuda::host_gemm({dtypes.at(Atype),
                   dtypes.at(Ctype),
                   m,
                   n,
                   k,
                   batchCount,
                   scalar(alpha),
                   scalar(beta),
                   {bytes(C), ldc, false, strideC},
                   {bytes(A), lda, transa == CUBLAS_OP_T, strideA},
                   {bytes(B), ldb, transb == CUBLAS_OP_T, strideB}},
                  handle->stream);
  return CUBLAS_STATUS_SUCCESS;
}
// NOLINTEND(readability-*)
