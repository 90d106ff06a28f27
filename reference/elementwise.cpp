#include "stridecheck/reference/arithmetic.hpp"
#include "stridecheck/reference/families.hpp"
#include "stridecheck/reference/indexing.hpp"

namespace stridecheck::reference {
namespace {

Expected fill(DType dtype, const Scalar& value, Rules rules) {
  if (!is_float(dtype)) return Expected::of_bits(integer_bits(dtype, value.integer()));
  // A value that needs no rounding is only moved, so a zero keeps its sign.
  if (round_to(dtype, value.real()) == value.real()) {
    return Expected::of_bits(float_bits(dtype, value.real()));
  }
  return cast(DType::f64, dtype, float_bits(DType::f64, value.real()), rules);
}

Expected with_scalar(Formula formula, DType dtype, Bits x, const Scalar& scalar, Rules rules) {
  if (!is_float(dtype)) {
    return integer_formula(formula, dtype, {0, integer_value(dtype, x), scalar.integer()});
  }
  const auto with = [&](double value) {
    return float_formula(formula, dtype, {0, float_value(dtype, x), value}, rules);
  };
  const double value = round_to(compute_type(dtype), scalar.real());
  Expected expected = with(value);
  if (value != scalar.real() && !rules.canonical()) expected.admit(with(scalar.real()));
  if (rules.may_narrow(scalar.real(), dtype)) expected.admit(with(round_to(dtype, scalar.real())));
  return expected;
}

Expected with_tensors(Formula formula, DType dtype, Elements<Bits> in, Rules rules) {
  if (is_float(dtype)) {
    return float_formula(formula, dtype,
                         {float_value(dtype, in.out), float_value(dtype, in.a), float_value(dtype, in.b)},
                         rules);
  }
  return integer_formula(
      formula, dtype, {integer_value(dtype, in.out), integer_value(dtype, in.a), integer_value(dtype, in.b)});
}

}  // namespace

[[gnu::flatten]] void evaluate_elementwise(const Call& call, Rules rules, Sink sink, Part part) {
  const View& out = call.out;
  const DType dtype = call.dtype();
  const auto each = [&](auto element) {
    for_each_index(out.shape, part,
                   [&](Index position, const Dims& index) { sink(position, element(index)); });
  };
  if (call.op->family() == Family::fill) {
    const Expected expected = fill(dtype, call.attributes.value, rules);
    each([&](const Dims&) -> const Expected& { return expected; });
    return;
  }

  const auto aligned = [&](const View& input) {
    return stretch(input, out.shape, first_aligned_axis(call, input.rank(), out.rank()));
  };
  const View a = aligned(call.inputs.front());
  const View b = aligned(call.inputs.back());
  const Formula formula = formula_of(*call.op, call.attributes);
  switch (call.op->family()) {
    case Family::copy: each([&](const Dims& index) { return Expected::of_bits(bits_at(a, index)); }); break;
    case Family::cast:
      each([&](const Dims& index) { return cast(dtype, out.dtype, bits_at(a, index), rules); });
      break;
    case Family::scalar:
      each([&](const Dims& index) {
        return with_scalar(formula, dtype, bits_at(a, index), call.attributes.value, rules);
      });
      break;
    case Family::binary:
    case Family::fused:
    case Family::unary:
      each([&](const Dims& index) {
        const Bits before = formula.outer ? bits_at(out, index) : 0;
        return with_tensors(formula, dtype, {before, bits_at(a, index), bits_at(b, index)}, rules);
      });
      break;
    case Family::gated:
      each([&](const Dims& index) {
        return with_tensors({call.attributes.act, OpId::mul}, dtype,
                            {bits_at(b, index), bits_at(a, index), 0}, rules);
      });
      break;
    default: lacks_case(call.op->id);
  }
}

}  // namespace stridecheck::reference
