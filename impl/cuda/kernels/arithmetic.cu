#include "stridecheck/impl/cuda/kernels/elements.cuh"
#include "stridecheck/impl/cuda/kernels/functions.cuh"
#include "stridecheck/impl/cuda/kernels/kernels.hpp"
#include "stridecheck/impl/cuda/kernels/map.cuh"

namespace stridecheck::cuda {

template <class E, int Inputs>
struct Arithmetic {
  static constexpr int inputs = Inputs;
  using In = typename E::Packed;
  using Out = In;

  explicit Arithmetic(Formula formula)
      : inner(formula.inner), outer(formula.outer.value_or(OpId::add)), fused(formula.outer.has_value()) {}

  __device__ bool reads_out() const { return fused; }

  __device__ Out operator()(const Operands<Arithmetic>& operands) const {
    typename E::Values result = E::unpack(operands.in[0]);
    if constexpr (Inputs == 1) {
      transform(inner, result);
    } else {
      typename E::Values second = E::unpack(operands.in[1]);
      if (with_scalar) update(second, [this](auto, int) { return scalar; });
      combine(inner, result, second);
    }
    if (fused) {
      const typename E::Values inner_result = result;
      result = E::unpack(operands.out);
      combine(outer, result, inner_result);
    }
    return E::pack(result);
  }

  OpId inner;
  OpId outer;
  bool fused;
  bool with_scalar = false;
  typename E::Compute scalar = 0;
};

template <class E>
struct Gating {
  static constexpr int inputs = 2;
  using In = typename E::Packed;
  using Out = In;

  __device__ bool reads_out() const { return false; }

  __device__ Out operator()(const Operands<Gating>& operands) const {
    typename E::Values result = E::unpack(operands.in[0]);
    transform(act, result);
    combine(OpId::mul, result, E::unpack(operands.in[1]));
    return E::pack(result);
  }

  OpId act;
};

void launch_gated(const plan::LoopNest& nest, DType dtype, OpId act, const Context& context) {
  for_float(dtype, [&]<class E>(E) { map(nest, Gating<E>{act}, context); });
}

void launch_binary(const plan::LoopNest& nest, DType dtype, Formula formula, const Scalar& scalar,
                   const Context& context) {
  for_number(dtype, [&]<class E>(E) {
    Arithmetic<E, 2> functor(formula);
    functor.with_scalar = nest.operands == 2;
    functor.scalar = E::from_scalar(scalar);
    map(nest, functor, context);
  });
}

void launch_unary(const plan::LoopNest& nest, DType dtype, Formula formula, const Context& context) {
  for_number(dtype, [&]<class E>(E) { map(nest, Arithmetic<E, 1>(formula), context); });
}

}  // namespace stridecheck::cuda
