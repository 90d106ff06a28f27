// cuBLAS is 600 MB, so it is loaded and not linked.
#pragma once

#include <span>

#include "stridecheck/impl/cuda/gemm_library.hpp"

namespace stridecheck::cuda {

/// Its bare name, for the loader's own search. Then in the toolkit, and where pip and conda put it.
std::vector<std::string> places_of_cublas();

/// The first that can be loaded.
std::optional<GemmLibrary> open_cublas(std::span<const std::string> places);

}  // namespace stridecheck::cuda
