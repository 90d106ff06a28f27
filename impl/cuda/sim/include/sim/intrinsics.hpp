// Device functions that need no other thread. The fast ones, such as __expf, err as a GPU's do.
#pragma once

#include <math.h>  // NOLINT(modernize-deprecated-headers): CUDA has the overloads in the global namespace.

#include <bit>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "language.hpp"

namespace stridecheck::sim {

SC_SIM_API float fast_exp(float x);
SC_SIM_API float fast_log(float x);
SC_SIM_API float fast_log2(float x);
SC_SIM_API float fast_sin(float x);
SC_SIM_API float fast_cos(float x);
SC_SIM_API float fast_pow(float x, float y);
SC_SIM_API float fast_rsqrt(float x);
SC_SIM_API float fast_divide(float a, float b);

}  // namespace stridecheck::sim

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the names are CUDA's.
template <class A, class B>
  requires std::is_arithmetic_v<A> && std::is_arithmetic_v<B>
std::common_type_t<A, B> min(A a, B b) {
  using Both = std::common_type_t<A, B>;
  return static_cast<Both>(b) < static_cast<Both>(a) || a != a ? b : a;  // NOLINT(misc-redundant-expression)
}
template <class A, class B>
  requires std::is_arithmetic_v<A> && std::is_arithmetic_v<B>
std::common_type_t<A, B> max(A a, B b) {
  using Both = std::common_type_t<A, B>;
  return static_cast<Both>(b) > static_cast<Both>(a) || a != a ? b : a;  // NOLINT(misc-redundant-expression)
}

// The C library declares some of these names for itself.
#define __expf(x) ::stridecheck::sim::fast_exp(x)
#define __logf(x) ::stridecheck::sim::fast_log(x)
#define __log2f(x) ::stridecheck::sim::fast_log2(x)
#define __sinf(x) ::stridecheck::sim::fast_sin(x)
#define __cosf(x) ::stridecheck::sim::fast_cos(x)
#define __powf(x, y) ::stridecheck::sim::fast_pow(x, y)
#define rsqrtf(x) ::stridecheck::sim::fast_rsqrt(x)
#define rsqrt(x) (1 / sqrt(x))

inline float __fdividef(float a, float b) { return stridecheck::sim::fast_divide(a, b); }
inline float __frcp_rn(float x) { return 1 / x; }
inline float __fadd_rn(float a, float b) { return a + b; }
inline float __fmul_rn(float a, float b) { return a * b; }
inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }

inline int __float_as_int(float x) { return std::bit_cast<int>(x); }
inline unsigned __float_as_uint(float x) { return std::bit_cast<unsigned>(x); }
inline float __int_as_float(int x) { return std::bit_cast<float>(x); }
inline float __uint_as_float(unsigned x) { return std::bit_cast<float>(x); }
inline long long __double_as_longlong(double x) { return std::bit_cast<long long>(x); }
inline double __longlong_as_double(long long x) { return std::bit_cast<double>(x); }

inline int __popc(unsigned x) { return std::popcount(x); }
inline int __clz(int x) { return std::countl_zero(static_cast<unsigned>(x)); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline unsigned __umulhi(unsigned a, unsigned b) { return static_cast<unsigned>(std::uint64_t{a} * b >> 32); }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return static_cast<unsigned long long>(static_cast<__uint128_t>(a) * b >> 64);
}

template <class T>
T __ldg(const T* address) {
  return *address;
}
inline void __threadfence() {}
inline void __threadfence_block() {}
inline void __nanosleep(unsigned /*nanoseconds*/) {}
[[noreturn]] inline void __trap() { __builtin_trap(); }

// Threads change only at barriers, so a plain update is atomic.
#define SC_SIM_ATOMIC(name, updated)                  \
  template <class T>                                  \
  T name(T* address, std::type_identity_t<T> value) { \
    const T old = *address;                           \
    *address = (updated);                             \
    return old;                                       \
  }
SC_SIM_ATOMIC(atomicAdd, old + value)
SC_SIM_ATOMIC(atomicSub, old - value)
SC_SIM_ATOMIC(atomicExch, value)
SC_SIM_ATOMIC(atomicMin, min(old, value))
SC_SIM_ATOMIC(atomicMax, max(old, value))
SC_SIM_ATOMIC(atomicAnd, (old & value))
SC_SIM_ATOMIC(atomicOr, old | value)
SC_SIM_ATOMIC(atomicXor, old ^ value)
SC_SIM_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
#undef SC_SIM_ATOMIC

template <class T>
T atomicCAS(T* address, std::type_identity_t<T> expected, std::type_identity_t<T> value) {
  const T old = *address;
  if (old == expected) *address = value;
  return old;
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
