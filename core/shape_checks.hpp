// What the shape rules share.
#pragma once

#include "stridecheck/core/call.hpp"

namespace stridecheck {

[[noreturn, gnu::noinline]] inline void refuse_axis(const Call& call, Index axis, std::string_view list) {
  const std::size_t x = call.op->signature->typed_operand;
  refuse("{}: axis {}{}{} is out of range for {} of shape {}", call.op->name, axis,
         list.empty() ? "" : " in ", list, call.operand_name(x), to_string(call.inputs[x].shape));
}

/// `list` is the attribute that holds the axis, for the message.
inline int checked_axis(const Call& call, Index axis, std::string_view list = {}) {
  const int rank = call.inputs[call.op->signature->typed_operand].rank();
  if (axis < -rank || axis >= rank) refuse_axis(call, axis, list);
  return from_front(axis, rank);
}

inline void require_rank(const Call& call, std::size_t input, int least) {
  if (call.inputs[input].rank() < least) {
    refuse("{}: {} has shape {}, but needs rank {} or more", call.op->name, call.operand_name(input),
           to_string(call.inputs[input].shape), least);
  }
}

}  // namespace stridecheck
