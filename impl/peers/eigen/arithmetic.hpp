// Evaluates an expression on the operands of a call. `assign(out, a, b)` must suit both Core arrays
// and tensors.
#pragma once

#include "stridecheck/impl/peers/eigen/tensors.hpp"

namespace stridecheck::eigen {

inline plan::LoopNest simplified_nest(const Call& call) {
  plan::LoopNest nest = plan::nest_of(call);
  plan::simplify(nest);
  return nest;
}

template <class T, class Assign>
void evaluate_unary(const Call& call, const Context& context, Assign assign) {
  const plan::LoopNest nest = simplified_nest(call);
  if (as_shuffles(nest, nest.axes.size(), context)) {
    // A formula may name x several times, and a shuffle inside it would be repeated as often.
    eigen::copy(nest, context);
    const Dims all{nest.count()};
    const auto out = dense_view(nest.origin[0], call.dtype(), all);
    for_each_run(plan::nest_of(std::array{out}), context,
                 [&](const Run& run) { assign(contiguous<T>(run, 0), contiguous<T>(run, 0)); });
    return;
  }
  for_each_run(nest, context, [&](const Run& run) {
    if (run.stride[0] == 1 && run.stride[1] == 1) {
      assign(contiguous<T>(run, 0), contiguous<T>(run, 1));
    } else if (run.stride[0] == 1) {
      // Gathering first lets the formula be vectorised.
      contiguous<T>(run, 0) = strided<T>(run, 1);
      assign(contiguous<T>(run, 0), contiguous<T>(run, 0));
    } else {
      assign(strided<T>(run, 0), strided<T>(run, 1));
    }
  });
}

template <class T, class Assign>
void evaluate_binary(const Call& call, const Context& context, Assign assign) {
  const plan::LoopNest nest = simplified_nest(call);
  // Shuffled packets of a half type are slower than Core's plain loop.
  const bool tiles_pay = sizeof(T) > 2 || context.module == Module::tensor;
  if (const auto shuffles = tiles_pay ? as_shuffles(nest, 2, context) : std::nullopt) {
    const auto map = [&](int k) { return tensor<T, 2>(nest.origin[k], (*shuffles)[k].dimensions); };
    const auto order = to_array<2>({1, 0});
    auto out = map(0);
    const auto a = map(1);
    const auto b = map(2);
    if ((*shuffles)[1].is_identity()) {
      assign(out.device(context.device), a, b.shuffle(order));
    } else if ((*shuffles)[2].is_identity()) {
      assign(out.device(context.device), a.shuffle(order), b);
    } else {
      assign(out.device(context.device), a.shuffle(order), b.shuffle(order));
    }
    return;
  }
  for_each_run(nest, context, [&](const Run& run) {
    const auto has_strides = [&](Index a, Index b) { return run.stride == plan::PerOperand{1, a, b}; };
    if (has_strides(1, 1)) {
      assign(contiguous<T>(run, 0), contiguous<T>(run, 1), contiguous<T>(run, 2));
    } else if (has_strides(1, 0)) {
      assign(contiguous<T>(run, 0), contiguous<T>(run, 1), constant<T>(run, 2));
    } else if (has_strides(0, 1)) {
      assign(contiguous<T>(run, 0), constant<T>(run, 1), contiguous<T>(run, 2));
    } else {
      assign(strided<T>(run, 0), strided<T>(run, 1), strided<T>(run, 2));
    }
  });
}

/// The binary and the named fused ops.
template <class T>
void two_inputs(const Call& call, const Context& context) {
  const auto run = [&](auto assign) { evaluate_binary<T>(call, context, assign); };
  switch (call.op->id) {
    case OpId::add: run([](auto out, const auto& a, const auto& b) { out = a + b; }); break;
    case OpId::sub: run([](auto out, const auto& a, const auto& b) { out = a - b; }); break;
    case OpId::mul: run([](auto out, const auto& a, const auto& b) { out = a * b; }); break;
    case OpId::div: run([](auto out, const auto& a, const auto& b) { out = a / b; }); break;
    case OpId::add_mul: run([](auto out, const auto& a, const auto& b) { out += a * b; }); break;
    case OpId::add_div: run([](auto out, const auto& a, const auto& b) { out += a / b; }); break;
    case OpId::sub_mul: run([](auto out, const auto& a, const auto& b) { out -= a * b; }); break;
    default: run([](auto out, const auto& a, const auto& b) { out -= a / b; });
  }
}

}  // namespace stridecheck::eigen
