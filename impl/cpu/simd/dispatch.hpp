// Picks the build of a function for an instruction set. Include it after highway.h.
//
// Each .cpp file here is compiled once for each instruction set, by Highway's foreach_target.h. So
// is each -inl.hpp header, whose include guard toggles for that reason.
#pragma once

#include "stridecheck/impl/cpu/options.hpp"

#define STRIDECHECK_FOR(set, function)                                                 \
  (std::array<decltype(HWY_CHOOSE_FALLBACK(function)), instruction_set_names.size()>{  \
      HWY_CHOOSE_AVX3(function), HWY_CHOOSE_AVX2(function), HWY_CHOOSE_SSE4(function), \
      HWY_CHOOSE_NEON(function), HWY_CHOOSE_FALLBACK(function)}[static_cast<std::size_t>(set)])
