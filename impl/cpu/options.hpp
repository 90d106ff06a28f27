#pragma once

#include <vector>

#include "stridecheck/impl/plan/tile_shape.hpp"

namespace stridecheck::cpu {

/// Best first.
enum class InstructionSet : std::uint8_t { avx512, avx2, sse4, neon, baseline };

inline constexpr std::array<std::string_view, 5> instruction_set_names{"avx512", "avx2", "sse4", "neon",
                                                                       "baseline"};

constexpr std::string_view name_of(InstructionSet set) {
  return instruction_set_names[static_cast<int>(set)];
}

/// Those that were built and that this CPU has, best first.
const std::vector<InstructionSet>& available_instruction_sets();

/// Sizes at which the kernels change method.
struct Tuning {
  plan::TileLimits tiles;
  Index bytes_per_thread = Index{256} << 10;  ///< Waking a thread costs about as long as this much traffic.
  Index prefetching_bytes = Index{16}
                            << 20;  ///< Below this much traffic, the operands come from L3 fast enough.
  Index streaming_bytes = Index{24} << 20;  ///< Past this much traffic the output will not stay cached.

  Index product_depth = 256;        ///< Of a packed block, or a few times that for wide tiles.
  Index product_side_bytes = 4096;  ///< Of the part of a product that is one task.

  Index small_elements = 8192;  ///< A call with no larger operand may do without a plan.

  /// So small that small tensors take the paths of large ones. For tests.
  static constexpr Tuning tiny() { return {{4096, 256, 512, 128, 32}, 64, 128, 256, 24, 320, 0}; }
};

struct Options {
  int threads = 0;  ///< The most to use; 0 for OpenMP's default.
  InstructionSet instruction_set = available_instruction_sets().front();
  Tuning tuning = {};
  /// If set, a call that needs a plan appends a line for each.
  std::string* plans = nullptr;

  void note_plan(auto describe) const {
    if (plans != nullptr) *plans += describe() + '\n';
  }
};

}  // namespace stridecheck::cpu
