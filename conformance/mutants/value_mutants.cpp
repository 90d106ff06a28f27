// Faults in what a kernel computes.
#include "stridecheck/conformance/mutants/mutants.hpp"
#include "stridecheck/reference/indexing.hpp"

namespace stridecheck::mutants {
namespace {

using conformance::FaultClass;

/// A one-input op in f32 arithmetic, by another formula.
template <class Formula>
void compute(Tampered& t, Formula formula) {
  const View& x = t.in[0];
  std::vector<float> results;
  reference::for_each_index(x.shape, {}, [&](Index, const Dims& index) {
    results.push_back(formula(static_cast<float>(reference::float_at(x, index))));
  });
  for (Index i = 0; i < std::ssize(results); ++i) {
    reference::store_bits(t.out_element(i), x.dtype, reference::float_bits(x.dtype, results[i]));
  }
}

void reciprocal_for_division(Tampered& t) {
  t.call.op = &op_of(OpId::mul_scalar);
  t.call.attributes.value = 1 / t.call.attributes.value.real();
  t.run();
}

void scalar_narrowed(Tampered& t) {
  t.call.attributes.value = reference::round_to(DType::f16, t.call.attributes.value.real());
  t.run();
}

void zero_shortcut(Tampered& t) {
  compute(t, [value = static_cast<float>(t.call.attributes.value.real())](float x) {
    return value == 0 ? 0 : x * value;
  });
}

void relu_drops_nan(Tampered& t) {
  compute(t, [](float x) { return x > 0 ? x : 0; });
}

void sigmoid_overflows(Tampered& t) {
  compute(
      t, [](float x) { return std::isinf(x) ? static_cast<float>(x > 0) : std::exp(x) / (1 + std::exp(x)); });
}

/// Its scalar tail clamps the argument, and so loses a NaN that the vector body keeps.
void exp_drops_nan_in_tail(Tampered& t) {
  const Index body = round_down(t.in[0].count(), 8);
  Index position = 0;
  compute(t, [&](float x) { return position++ >= body && std::isnan(x) ? 0 : std::exp(x); });
}

/// Adds half a step and truncates, which is wrong only at a tie.
void cast_rounds_ties_up(Tampered& t) {
  const View& x = t.in[0];
  if (t.call.out.dtype != DType::bf16 || x.data == t.call.out.data) {
    t.run();
    return;
  }
  reference::for_each_index(x.shape, {}, [&](Index position, const Dims& index) {
    const reference::Bits bits = reference::bits_at(x, index);
    const bool is_nan = std::isnan(reference::float_at(x, index));
    reference::store_bits(t.out_element(position), DType::bf16, is_nan ? 0x7FC0 : (bits + 0x8000) >> 16);
  });
}

constexpr std::array value_table{
    Mutant{"exp_drops_nan_in_tail", FaultClass::non_finite, OpId::exp, DType::f32, exp_drops_nan_in_tail},
    Mutant{"cast_rounds_ties_up", FaultClass::range, OpId::cast, DType::f32, cast_rounds_ties_up},
    Mutant{"reciprocal_for_division", FaultClass::scalar, OpId::div_scalar, DType::f64,
           reciprocal_for_division},
    Mutant{"scalar_narrowed", FaultClass::scalar, OpId::mul_scalar, DType::f16, scalar_narrowed},
    Mutant{"zero_shortcut", FaultClass::scalar, OpId::mul_scalar, DType::f32, zero_shortcut},
    Mutant{"relu_drops_nan", FaultClass::non_finite, OpId::relu, DType::f32, relu_drops_nan},
    Mutant{"sigmoid_overflows", FaultClass::range, OpId::sigmoid, DType::f32, sigmoid_overflows},
};

}  // namespace

std::span<const Mutant> value_mutants() { return value_table; }

}  // namespace stridecheck::mutants
