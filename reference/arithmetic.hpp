// Arithmetic on single elements. docs/error-bounds.md says why each bound holds.
#pragma once

#include "stridecheck/core/op_table.hpp"
#include "stridecheck/reference/expected.hpp"
#include "stridecheck/reference/rules.hpp"

namespace stridecheck::reference {

/// The operands of a Formula. A unary inner op ignores `b`, and only an outer op reads `out`.
template <class Number>
struct Elements {
  Number out;
  Number a;
  Number b;
};

Expected float_formula(Formula formula, DType dtype, Elements<double> in, Rules rules);
Expected integer_formula(Formula formula, DType dtype, Elements<std::int64_t> in);

Expected float_unary(OpId op, DType dtype, double x, Rules rules);

Expected cast(DType from, DType to, Bits bits, Rules rules);

/// `value`, or zero if it is subnormal in `dtype`.
inline double flushed(DType dtype, double value) {
  return std::abs(value) < format_of(dtype).smallest_normal() ? std::copysign(0.0, value) : value;
}

inline void admit_flushed_result(Expected& expected, DType dtype) {
  const double normal = format_of(dtype).smallest_normal();
  if (expected.sound.low < normal && expected.sound.high > -normal) expected.admit(0);
}

}  // namespace stridecheck::reference
