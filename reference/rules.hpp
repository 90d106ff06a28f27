#pragma once

#include "stridecheck/core/plugin.h"
#include "stridecheck/reference/number.hpp"

namespace stridecheck::reference {

/// What a backend's declarations mean for the results that are accepted from it.
struct Rules {
  std::uint32_t flags = 0;
  /// Also accepts the shortcuts that make a result imprecise and not wrong: intermediates that are rounded
  /// to a half type, and a GPU's fast exp and division.
  bool lenient = false;
  /// Accepts all that the worst order of additions could give, however useless.
  bool worst_case = false;
  /// A computed float that is this close to the answer passes.
  double allowed_ulp = 0;

  bool canonical() const { return (flags & SC_CANONICAL) != 0; }
  bool flushes_subnormals() const { return (flags & SC_FLUSHES_SUBNORMALS) != 0; }
  bool approximate_division() const { return (flags & SC_APPROXIMATE_DIVISION) != 0; }
  bool narrows_scalars() const { return (flags & SC_NARROWS_SCALARS) != 0; }
  bool tf32() const { return (flags & SC_TF32) != 0; }
  bool fp8_accumulation() const { return (flags & SC_FP8_ACCUMULATION) != 0; }
  bool half_accumulation() const { return (flags & SC_HALF_ACCUMULATION) != 0; }

  /// The relative error that an intermediate may get from being rounded to the dtype.
  double step_roundoff(DType dtype) const {
    return lenient && is_half(dtype) ? format_of(dtype).unit_roundoff() : 0;
  }
  /// Its absolute error near zero.
  double step_underflow(DType dtype) const {
    return lenient && is_half(dtype) ? format_of(dtype).smallest_subnormal() / 2 : 0;
  }
  bool fast_math(DType dtype) const { return lenient && dtype != DType::f64; }
  /// Whether a scalar may be rounded to the dtype. Undeclared, it must stay in the normal range.
  bool may_narrow(double scalar, DType dtype) const {
    const double size = std::abs(round_to(dtype, scalar));
    return narrows_scalars() ||
           (lenient && std::isfinite(size) && size >= format_of(dtype).smallest_normal());
  }
};

}  // namespace stridecheck::reference
