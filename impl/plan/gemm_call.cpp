#include "stridecheck/impl/plan/gemm_call.hpp"

namespace stridecheck::plan {
namespace {

using Side = int GemmCall::*;

struct Role {
  GemmMatrix GemmCall::* matrix;
  DType GemmCall::* dtype;
  Side rows;
  Side columns;

  /// The side that takes the unit stride, and the one that takes the leading dimension.
  Side fast(const GemmCall& call) const { return (call.*matrix).transposed ? columns : rows; }
  Side slow(const GemmCall& call) const { return (call.*matrix).transposed ? rows : columns; }

  Index stride(const GemmCall& call, Side side) const {
    if (side == &GemmCall::batch) return (call.*matrix).batch_stride;
    return side == fast(call) ? 1 : side == slow(call) ? (call.*matrix).leading : 0;
  }
};

constexpr std::array roles{Role{&GemmCall::c, &GemmCall::c_dtype, &GemmCall::m, &GemmCall::n},
                           Role{&GemmCall::a, &GemmCall::dtype, &GemmCall::m, &GemmCall::k},
                           Role{&GemmCall::b, &GemmCall::dtype, &GemmCall::k, &GemmCall::n}};

GemmCall part_of(GemmCall call, Side side, Index first, Index most) {
  for (const Role& role : roles) {
    (call.*role.matrix).origin += first * role.stride(call, side) * bytes_of(call.*role.dtype);
  }
  call.*side = static_cast<int>(std::min(most, call.*side - first));
  if (side == &GemmCall::k && first > 0) call.beta = 1;
  return call;
}

/// Null if every span is short enough.
Side side_to_halve(const GemmCall& call) {
  for (const Role& role : roles) {
    const auto reach = [&](Side side) { return (call.*side - 1) * role.stride(call, side); };
    const Index span = reach(role.slow(call)) + call.*role.fast(call);
    if (span > longest_gemm_span) return role.slow(call);
    if (span + reach(&GemmCall::batch) > longest_gemm_span) return &GemmCall::batch;
  }
  return nullptr;
}

}  // namespace

void for_each_part(const GemmCall& call, Index longest_k, FunctionRef<void(const GemmCall&)> visit) {
  const bool is_deep = call.k > longest_k;
  const Side side = is_deep ? &GemmCall::k : side_to_halve(call);
  if (side == nullptr) {
    visit(call);
    return;
  }
  const Index length = is_deep ? longest_k : divide_up(call.*side, 2);
  for (Index first = 0; first < call.*side; first += length) {
    for_each_part(part_of(call, side, first, length), longest_k, visit);
  }
}

}  // namespace stridecheck::plan
