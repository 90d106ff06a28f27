#include "stridecheck/impl/cpu/options.hpp"

#include <hwy/targets.h>

namespace stridecheck::cpu {
namespace {

[[gnu::noinline]] std::vector<InstructionSet> find_instruction_sets() {
  constexpr std::array<std::int64_t, 4> targets{HWY_AVX3, HWY_AVX2, HWY_SSE4, HWY_NEON};
  const std::int64_t usable = hwy::SupportedTargets() & HWY_TARGETS;
  std::vector<InstructionSet> found;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    if ((usable & targets[i]) != 0) found.push_back(static_cast<InstructionSet>(i));
  }
  found.push_back(InstructionSet::baseline);
  return found;
}

}  // namespace

const std::vector<InstructionSet>& available_instruction_sets() {
  static const std::vector<InstructionSet> sets = find_instruction_sets();
  return sets;
}

}  // namespace stridecheck::cpu
