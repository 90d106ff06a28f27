#pragma once

#include "stridecheck/conformance/generate/generator.hpp"
#include "stridecheck/conformance/judge/judge.hpp"
#include "stridecheck/core/case_line.hpp"
#include "stridecheck/impl/cuda/cuda_backend.hpp"

namespace stridecheck::cuda {

/// A backend whose context a test has changed.
inline Backend in_process(std::unique_ptr<CudaBackend> backend) {
  ScMessage why{};
  return {
      "in process",
      *export_backend([&]() -> std::unique_ptr<BackendImplementation> { return std::move(backend); }, &why)};
}

}  // namespace stridecheck::cuda
