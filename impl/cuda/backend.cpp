#include "stridecheck/impl/cuda/cuda_backend.hpp"

const ScBackend* stridecheck_backend(const char* variant, ScMessage* why) {
  return stridecheck::export_backend<stridecheck::cuda::CudaBackend>(variant, why);
}
