#include "stridecheck/impl/cpu/checked_call.hpp"

#include <memory>

#include "stridecheck/core/validate.hpp"
#include "stridecheck/impl/cpu/engine.hpp"
#include "stridecheck/impl/plan/aliasing.hpp"

namespace stridecheck::cpu {
namespace {

using Buffer = std::unique_ptr<std::byte[]>;  // NOLINT(modernize-avoid-c-arrays): a vector would zero it.

/// Points `view` at a copy of its elements, which is still broadcast where it was.
Buffer detach(View& view, const Options& options) {
  View stored = view;
  stored.shape = stored_shape(view.shape, view.strides);
  Buffer buffer(new std::byte[static_cast<std::size_t>(stored.count() * view.element_bytes())]);
  const View duplicate = packed_like(stored, buffer.get());
  copy(duplicate, stored, options);
  view.data = duplicate.data;
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.strides[axis] != 0) view.strides[axis] = duplicate.strides[axis];
  }
  return buffer;
}

}  // namespace

void with_checked_call(const Call& call, const Options& options, FunctionRef<void(const Call&)> work) {
  validate(call);
  if (options.threads < 0) refuse("{}: threads is {}, but must be 0 or more", call.op->name, options.threads);
  const auto& sets = available_instruction_sets();
  if (std::ranges::find(sets, options.instruction_set) == sets.end()) {
    refuse("{}: this CPU lacks {}", call.op->name, name_of(options.instruction_set));
  }
  if (call.out.count() == 0) return;

  std::vector<View> inputs;
  std::vector<Buffer> buffers;
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    if (!plan::is_overwritten(call, i)) continue;
    if (inputs.empty()) inputs.assign(call.inputs.begin(), call.inputs.end());
    buffers.push_back(detach(inputs[i], options));
  }
  if (inputs.empty()) {
    work(call);
    return;
  }
  Call safe = call;
  safe.inputs = inputs;
  work(safe);
}

}  // namespace stridecheck::cpu
