// The arithmetic of each elementwise op. To add one, write its functor and put it in a list below.
#if defined(STRIDECHECK_FUNCTORS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef STRIDECHECK_FUNCTORS_INL
#undef STRIDECHECK_FUNCTORS_INL
#else
#define STRIDECHECK_FUNCTORS_INL
#endif

#include "stridecheck/core/op_table.hpp"
#include "stridecheck/impl/cpu/simd/integers-inl.hpp"
#include "stridecheck/impl/cpu/simd/math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridecheck::cpu::HWY_NAMESPACE {

/// `Cost` is the op's time on cached data, in copies.
template <OpId Id, int Cost = 1>
struct Functor {
  static constexpr OpId id = Id;
  static constexpr int cost = Cost;
  static constexpr bool minds_sign = Id == OpId::div || Id == OpId::relu || op_of(Id).inner == OpId::div;
};

// clang-format off
struct Add : Functor<OpId::add> { static HWY_INLINE auto of(auto a, auto b) { return a + b; } };
struct Sub : Functor<OpId::sub> { static HWY_INLINE auto of(auto a, auto b) { return a - b; } };
struct Mul : Functor<OpId::mul> { static HWY_INLINE auto of(auto a, auto b) { return a * b; } };
struct Div : Functor<OpId::div, 2> { static HWY_INLINE auto of(auto a, auto b) { return a / b; } };

struct AddMul : Functor<OpId::add_mul> { static HWY_INLINE auto of(auto out, auto a, auto b) { return MulAdd(a, b, out); } };
struct SubMul : Functor<OpId::sub_mul> { static HWY_INLINE auto of(auto out, auto a, auto b) { return NegMulAdd(a, b, out); } };
struct AddDiv : Functor<OpId::add_div, 2> { static HWY_INLINE auto of(auto out, auto a, auto b) { return out + a / b; } };
struct SubDiv : Functor<OpId::sub_div, 2> { static HWY_INLINE auto of(auto out, auto a, auto b) { return out - a / b; } };

struct Negate : Functor<OpId::neg> { static HWY_INLINE auto of(auto x) { return Neg(x); } };
struct Square : Functor<OpId::square> { static HWY_INLINE auto of(auto x) { return x * x; } };
struct Root : Functor<OpId::sqrt, 2> { static HWY_INLINE auto of(auto x) { return hn::Sqrt(x); } };
struct Exp : Functor<OpId::exp, 4> { static HWY_INLINE auto of(auto x) { return exp(x); } };
struct Silu : Functor<OpId::silu, 5> { static HWY_INLINE auto of(auto x) { return gated(x, hn::Neg(x)); } };
struct Gelu : Functor<OpId::gelu, 8> { static HWY_INLINE auto of(auto x) { return gelu(x); } };
// clang-format on

struct Relu : Functor<OpId::relu> {
  template <class V>
  static HWY_INLINE V of(V x) {
    return at_least(x, splat<V>(0));
  }
  template <class T>
  static HWY_INLINE Wrapping<T> of(Wrapping<T> x) {
    return Wrapping<T>::zip(x, Wrapping<T>::all(0), [](T a, T b) HWY_ATTR { return a > b ? a : b; });
  }
};

struct Sigmoid : Functor<OpId::sigmoid, 5> {
  template <class V>
  static HWY_INLINE V of(V x) {
    return splat<V>(1) / one_plus_exp(hn::Neg(x));
  }
};

/// (1 + tanh(z)) / 2 is sigmoid(2z).
struct GeluTanh : Functor<OpId::gelu_tanh, 6> {
  template <class V>
  static HWY_INLINE V of(V x) {
    constexpr double scale = -2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    return gated(x, x * hn::MulAdd(x * x, splat<V>(scale * 0.044715), splat<V>(scale)));
  }
};

/// It has the id of its activation, and a table of its own.
template <class Activation>
struct Gated : Functor<Activation::id, Activation::cost> {
  static HWY_INLINE auto of(auto gate, auto up) { return Activation::of(gate) * up; }
};

template <class... Functors>
struct List {};

using BinaryFunctors = List<Add, Sub, Mul, Div>;
using FusedFunctors = List<AddMul, SubMul, AddDiv, SubDiv>;
using GatedFunctors = List<Gated<Silu>, Gated<Gelu>, Gated<GeluTanh>, Gated<Relu>>;
using UnaryFunctors = List<Negate, Square, Relu, Root, Exp, Sigmoid, Silu, Gelu, GeluTanh>;

}  // namespace stridecheck::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
