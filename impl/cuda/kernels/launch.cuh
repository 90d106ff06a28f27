#pragma once

#include "stridecheck/core/plugin.cuh"
#include "stridecheck/impl/cuda/context.hpp"

namespace stridecheck::cuda {

struct Geometry {
  Index blocks;  ///< Of work. The grid may be smaller.
  int threads;
  Index shared_bytes = 0;
};

/// Every kernel that was instantiated, so that a test can tell whether all were reached.
inline std::vector<std::pair<const void*, const char*>>& all_kernels() {
  static std::vector<std::pair<const void*, const char*>> kernels;
  return kernels;
}

template <auto Kernel>
bool enlist() {
  all_kernels().emplace_back(reinterpret_cast<const void*>(Kernel), __PRETTY_FUNCTION__);
  return true;
}

template <auto Kernel>
inline const bool enlisted = enlist<Kernel>();

/// The only place that starts one of the ops' kernels.
template <auto Kernel, class... Arguments>
void launch(const Context& context, std::string_view tier, const Geometry& geometry,
            const Arguments&... arguments) {
  static_assert((sizeof(Arguments) + ...) <= 4096);
  static_cast<void>(enlisted<Kernel>);
  const Tuning& tuning = context.tuning;
  if (geometry.blocks < 1 || geometry.threads > 1024 ||
      geometry.shared_bytes > std::max<Index>(tuning.shared_bytes, 48 << 10)) {
    throw std::logic_error(std::string(tier) + ": the plan breaks a launch limit");
  }
  // Always to the same value, since another thread may be between this call and its launch.
  if (geometry.shared_bytes > 48 << 10) {
    check(cudaFuncSetAttribute(Kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(tuning.shared_bytes)),
          tier);
  }
  if (context.on_launch) context.on_launch(reinterpret_cast<const void*>(Kernel), tier);
  if (context.is_rehearsal) return;
  const auto blocks = static_cast<unsigned>(std::min(geometry.blocks, tuning.most_blocks));
  SC_LAUNCH(Kernel, blocks, static_cast<unsigned>(geometry.threads),
            static_cast<std::size_t>(geometry.shared_bytes), context.stream)(arguments...);
  check(cudaGetLastError(), tier);
}

}  // namespace stridecheck::cuda
