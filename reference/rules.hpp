#pragma once

#include "stridecheck/core/plugin.h"

namespace stridecheck::reference {

/// What a backend's declarations mean for the results that are accepted from it.
struct Rules {
  std::uint32_t flags = 0;

  bool canonical() const { return (flags & SC_CANONICAL) != 0; }
  bool flushes_subnormals() const { return (flags & SC_FLUSHES_SUBNORMALS) != 0; }
  bool approximate_division() const { return (flags & SC_APPROXIMATE_DIVISION) != 0; }
  bool narrows_scalars() const { return (flags & SC_NARROWS_SCALARS) != 0; }
  bool tf32() const { return (flags & SC_TF32) != 0; }
  bool half_accumulation() const { return (flags & SC_HALF_ACCUMULATION) != 0; }
};

}  // namespace stridecheck::reference
