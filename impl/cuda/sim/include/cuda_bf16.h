// Stands in for CUDA's header of this name.
#pragma once

#include "sim/short_float.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's.
using __nv_bfloat16 = stridecheck::sim::ShortFloat<7>;
using __nv_bfloat162 = stridecheck::sim::ShortFloatPair<7>;
using nv_bfloat16 = __nv_bfloat16;

inline float __bfloat162float(__nv_bfloat16 x) { return x; }
inline __nv_bfloat16 __float2bfloat16(float x) { return x; }
inline __nv_bfloat16 __float2bfloat16_rn(float x) { return x; }
inline __nv_bfloat16 __double2bfloat16(double x) { return x; }
inline float2 __bfloat1622float2(__nv_bfloat162 pair) { return {pair.x, pair.y}; }
inline __nv_bfloat162 __floats2bfloat162_rn(float x, float y) { return {x, y}; }
inline unsigned short __bfloat16_as_ushort(__nv_bfloat16 x) { return x.bits; }
inline __nv_bfloat16 __ushort_as_bfloat16(unsigned short bits) { return std::bit_cast<__nv_bfloat16>(bits); }
// NOLINTEND(bugprone-reserved-identifier)
