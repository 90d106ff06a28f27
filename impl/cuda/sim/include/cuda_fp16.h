// Stands in for CUDA's header of this name.
#pragma once

#include "sim/short_float.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's.
using __half = stridecheck::sim::ShortFloat<10>;
using __half2 = stridecheck::sim::ShortFloatPair<10>;
using half = __half;
using half2 = __half2;

inline float __half2float(__half x) { return x; }
inline __half __float2half(float x) { return x; }
inline __half __float2half_rn(float x) { return x; }
inline __half __double2half(double x) { return x; }
inline float2 __half22float2(__half2 pair) { return {pair.x, pair.y}; }
inline __half2 __floats2half2_rn(float x, float y) { return {x, y}; }
inline unsigned short __half_as_ushort(__half x) { return x.bits; }
inline __half __ushort_as_half(unsigned short bits) { return std::bit_cast<__half>(bits); }
// NOLINTEND(bugprone-reserved-identifier)
