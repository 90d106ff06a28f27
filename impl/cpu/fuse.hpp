// Fused ops from your own functions, on any layout:
//
//   cpu::fuse<float>(out, a, b, [](float sum, float term) { return sum + term; },
//                               [](float x, float y) { return std::max(x, y); });
//
// `T` is the operands' element type, or float for f16 and bf16. Each function is called once for
// each element, from several threads and in no set order.
#pragma once

#include <cstring>
#include <tuple>

#include "stridecheck/impl/cpu/checked_call.hpp"
#include "stridecheck/impl/cpu/fused_kernel.hpp"

namespace stridecheck::cpu {
namespace detail {

template <class T, std::size_t Inputs, class Function>
SpanKernel kernel_from(const Function& function) {
  const auto run = [](const Spans& spans, const void* context) {
    const Function& own = *static_cast<const Function*>(context);
    const Spans at = spans;
    for (std::size_t offset = 0; offset < static_cast<std::size_t>(at.count) * sizeof(T);
         offset += sizeof(T)) {
      std::array<T, Inputs> arguments;
      for (std::size_t k = 0; k < Inputs; ++k) std::memcpy(&arguments[k], at.in[k] + offset, sizeof(T));
      const T result = static_cast<T>(std::apply(own, arguments));
      std::memcpy(at.out + offset, &result, sizeof(T));
    }
  };
  return {.run = run, .context = &function, .cost = 2};
}

template <class T, std::size_t Inputs, class Outer, class Inner>
void fuse(const View& out, const std::array<View, Inputs>& inputs, Outer outer, Inner inner,
          const Options& options) {
  static_assert(std::is_arithmetic_v<T> && std::is_signed_v<T>);
  // Any valid pair of ops will do, to have the operands checked.
  Call call(Inputs == 2 ? OpId::fuse_binary : OpId::fuse_unary, out, inputs);
  call.attributes.outer = OpId::add;
  call.attributes.inner = Inputs == 2 ? OpId::add : OpId::neg;
  const DType compute = compute_type(out.dtype);
  if (is_float(compute) != std::is_floating_point_v<T> || bytes_of(compute) != sizeof(T)) {
    refuse("{}: out is {}, so the functions must work in {}", call.op->name, name_of(out.dtype),
           name_of(compute));
  }
  with_checked_call(call, options, [&](const Call& safe) {
    apply_fused(safe, kernel_from<T, 2>(outer), kernel_from<T, Inputs>(inner), options);
  });
}

}  // namespace detail

/// out = outer(out, inner(a, b))
template <class T, std::invocable<T, T> Outer, std::invocable<T, T> Inner>
void fuse(const View& out, const View& a, const View& b, Outer outer, Inner inner,
          const Options& options = {}) {
  detail::fuse<T>(out, std::array{a, b}, std::move(outer), std::move(inner), options);
}

/// out = outer(out, inner(x))
template <class T, std::invocable<T, T> Outer, std::invocable<T> Inner>
void fuse(const View& out, const View& x, Outer outer, Inner inner, const Options& options = {}) {
  detail::fuse<T>(out, std::array{x}, std::move(outer), std::move(inner), options);
}

}  // namespace stridecheck::cpu
