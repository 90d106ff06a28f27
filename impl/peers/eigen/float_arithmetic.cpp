#include <numbers>

#include "stridecheck/impl/peers/eigen/arithmetic.hpp"

namespace stridecheck::eigen {
namespace {

template <class T>
void one_input(const Call& call, const Context& context) {
  const auto run = [&](auto assign) { evaluate_unary<T>(call, context, assign); };
  const auto value = static_cast<T>(call.attributes.value.real());
  constexpr T one = 1;
  constexpr T half = 0.5;
  constexpr auto scale = static_cast<T>(std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
  constexpr auto cubic = static_cast<T>(0.044715);
  switch (call.op->id) {
    case OpId::add_scalar: run([=](auto out, const auto& x) { out = x + value; }); break;
    case OpId::sub_scalar: run([=](auto out, const auto& x) { out = x - value; }); break;
    case OpId::mul_scalar: run([=](auto out, const auto& x) { out = x * value; }); break;
    case OpId::div_scalar: run([=](auto out, const auto& x) { out = x / value; }); break;
    case OpId::neg: run([](auto out, const auto& x) { out = -x; }); break;
    case OpId::square: run([](auto out, const auto& x) { out = x.square(); }); break;
    case OpId::relu: run([](auto out, const auto& x) { out = x.max(T{0}); }); break;
    case OpId::sqrt: run([](auto out, const auto& x) { out = x.sqrt(); }); break;
    case OpId::exp: run([](auto out, const auto& x) { out = x.exp(); }); break;
    case OpId::sigmoid: run([=](auto out, const auto& x) { out = (one + (-x).exp()).inverse(); }); break;
    case OpId::silu: run([=](auto out, const auto& x) { out = x / (one + (-x).exp()); }); break;
    case OpId::gelu:
      run([=](auto out, const auto& x) {
        out = half * x * (one + (x * (half * std::numbers::sqrt2_v<T>)).erf());
      });
      break;
    default:
      run([=](auto out, const auto& x) { out = half * x * (one + (scale * (x + cubic * x.cube())).tanh()); });
  }
}

template <class T>
void arithmetic(const Call& call, const Context& context) {
  if (call.inputs.size() == 1) {
    one_input<T>(call, context);
  } else {
    two_inputs<T>(call, context);
  }
}

}  // namespace

void float_arithmetic(const Call& call, const Context& context) {
  if (call.dtype() == DType::f32) {
    arithmetic<float>(call, context);
  } else {
    arithmetic<double>(call, context);
  }
}

}  // namespace stridecheck::eigen
