// Each dtype's bits, and the type that arithmetic on it is done in.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "stridecheck/impl/cuda/kernels/pack.cuh"

namespace stridecheck::cuda {

template <DType Type>
struct Element {
  static constexpr int bytes = static_cast<int>(bytes_of(Type));
  static constexpr bool is_float = stridecheck::is_float(Type);
  using Bits = Unsigned<bytes>;
  using Compute =
      std::conditional_t<is_float, std::conditional_t<bytes == 8, double, float>, std::make_signed_t<Bits>>;
  /// For sums. Unsigned, so that integers wrap.
  using Total = std::conditional_t<is_float, Compute, Unsigned<bytes == 8 ? 8 : 4>>;

  __device__ static Compute value(Bits bits) {
    if constexpr (Type == DType::f16) {
      return __half2float(__ushort_as_half(bits));
    } else if constexpr (Type == DType::bf16) {
      return __uint_as_float(std::uint32_t{bits} << 16);
    } else if constexpr (Type == DType::f32) {
      return __uint_as_float(bits);
    } else if constexpr (Type == DType::f64) {
      return __longlong_as_double(static_cast<long long>(bits));
    } else {
      return static_cast<Compute>(bits);
    }
  }

  /// Rounds once. A half type takes a float or a double.
  template <class Number>
  __device__ static Bits bits(Number number) {
    if constexpr (Type == DType::f16) {
      return __half_as_ushort(sizeof number == 8 ? __double2half(number)
                                                 : __float2half_rn(static_cast<float>(number)));
    } else if constexpr (Type == DType::bf16) {
      return __bfloat16_as_ushort(sizeof number == 8 ? __double2bfloat16(number)
                                                     : __float2bfloat16_rn(static_cast<float>(number)));
    } else if constexpr (Type == DType::f32) {
      return __float_as_uint(static_cast<float>(number));
    } else if constexpr (Type == DType::f64) {
      return static_cast<Bits>(__double_as_longlong(static_cast<double>(number)));
    } else {
      return static_cast<Bits>(number);
    }
  }

  __device__ static Compute load(const std::byte* address) {
    return value(*reinterpret_cast<const Bits*>(address));
  }
  template <class Number>
  __device__ static void store(std::byte* address, Number number) {
    *reinterpret_cast<Bits*>(address) = bits(number);
  }

  using Packed = Pack<bytes>;
  static constexpr int width = Packed::width;
  using Values = Array<Compute, width>;

  __device__ static Values unpack(const Packed& pack) {
    Values values;
    SC_UNROLL
    for (int i = 0; i < width; ++i) values[i] = value(pack.get(i));
    return values;
  }

  __device__ static Packed pack(const Values& values) {
    Packed packed{};
    SC_UNROLL
    for (int i = 0; i < width; ++i) packed.put(i, bits(values[i]));
    return packed;
  }

  static Compute from_scalar(const Scalar& scalar) {
    return is_float ? static_cast<Compute>(scalar.real()) : static_cast<Compute>(scalar.integer());
  }
};

/// Calls `work` with the Element of a float dtype.
template <class Work>
void for_float(DType dtype, Work work) {
  switch (dtype) {
    case DType::f16: return work(Element<DType::f16>{});
    case DType::bf16: return work(Element<DType::bf16>{});
    case DType::f32: return work(Element<DType::f32>{});
    default: return work(Element<DType::f64>{});
  }
}

template <class Work>
void for_dtype(DType dtype, Work work) {
  switch (dtype) {
    case DType::i8: return work(Element<DType::i8>{});
    case DType::i16: return work(Element<DType::i16>{});
    case DType::i32: return work(Element<DType::i32>{});
    case DType::i64: return work(Element<DType::i64>{});
    default: return for_float(dtype, work);
  }
}

/// Calls `work` with an element's size as a constant.
template <class Work>
void for_size(Index bytes, Work work) {
  switch (bytes) {
    case 1: return work(std::integral_constant<int, 1>{});
    case 2: return work(std::integral_constant<int, 2>{});
    case 4: return work(std::integral_constant<int, 4>{});
    default: return work(std::integral_constant<int, 8>{});
  }
}

}  // namespace stridecheck::cuda
