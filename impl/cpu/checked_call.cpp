#include "stridecheck/impl/cpu/checked_call.hpp"

#include <memory>

#include "stridecheck/core/validate.hpp"
#include "stridecheck/impl/cpu/engine.hpp"
#include "stridecheck/impl/cpu/scratch.hpp"
#include "stridecheck/impl/plan/aliasing.hpp"

namespace stridecheck::cpu {
void check_options(const Call& call, const Options& options) {
  if (options.threads < 0) refuse("{}: threads is {}, but must be 0 or more", call.op->name, options.threads);
  for (const InstructionSet set : available_instruction_sets()) {
    if (set == options.instruction_set) return;
  }
  refuse("{}: this CPU lacks {}", call.op->name, name_of(options.instruction_set));
}

void with_checked_call(const Call& call, const Options& options, FunctionRef<void(const Call&)> work) {
  validate(call);
  check_options(call, options);
  if (call.writes_nothing()) return;

  std::vector<View> inputs;
  std::vector<Buffer> buffers;
  work(plan::without_overwritten_inputs(call, inputs, [&](const View& stored) {
    buffers.push_back(allocate(stored.count() * stored.element_bytes()));
    const View duplicate = packed_like(stored, buffers.back().get());
    copy(duplicate, stored, options);
    return duplicate;
  }));
}

}  // namespace stridecheck::cpu
