// A GPU thread works on a pack: as many elements of one run as a 16-byte access holds.
#pragma once

#include "stridecheck/impl/plan/loop_nest.hpp"

namespace stridecheck::plan {

inline constexpr int pack_bytes = 16;

/// Where operands differ in size, the widest decides.
inline int pack_width(const LoopNest& nest) {
  return pack_bytes / static_cast<int>(std::ranges::max(nest.element_bytes));
}

/// Whether an operand stays on multiples of `bytes` along all these axes.
bool keeps_alignment(std::span<const Axis> axes, int operand, Index bytes);

inline bool is_aligned(const void* address, Index bytes) {
  return reinterpret_cast<std::intptr_t>(address) % bytes == 0;
}

struct Packs {
  Axes axes;                                ///< The first counts the packs of a run.
  PerOperand step_bytes{};                  ///< From one element of a pack to the next.
  std::array<bool, max_operands> vector{};  ///< Whether a full pack is one aligned access.
  /// The packs of a run before this one hold `early_count` elements, and the others `late_count`.
  Index first_late = 0;
  int early_count = 0;
  int late_count = 0;
};

/// Cuts the first axis into packs of neighbours. `outer` are any further axes that the operands move on.
///
/// If operand `coalesced` then cannot use vectors, the packs interleave instead, so that neighbouring
/// threads still touch neighbouring elements.
Packs cut_into_packs(const LoopNest& nest, std::span<const Axis> outer, std::optional<int> coalesced);

/// Joins neighbouring elements of a copy into ones of up to 8 bytes. For a simplified nest.
void widen_elements(LoopNest& nest);

}  // namespace stridecheck::plan
