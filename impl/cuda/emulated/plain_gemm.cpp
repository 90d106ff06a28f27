#include "stridecheck/impl/cuda/emulated/plain_gemm.hpp"

#include "stridecheck/impl/cuda/context.hpp"
#include "stridecheck/impl/cuda/kernels/elements.cuh"
#include "stridecheck/impl/cuda/sim/emulator.hpp"

namespace stridecheck::cuda {
namespace {

/// A tensor core adds this many products of a half type to the total at once, and truncates.
constexpr Index tensor_core_depth = 16;

float truncated(double value) {
  const auto nearest = static_cast<float>(value);
  return std::isfinite(nearest) && std::abs(nearest) > std::abs(value) ? std::nextafter(nearest, 0.0F)
                                                                       : nearest;
}

template <class E>
typename E::Compute dot(Index depth, auto left, auto right) {
  typename E::Compute total = 0;
  if constexpr (E::bytes > 2) {
    for (Index p = 0; p < depth; ++p) total = std::fma(E::load(left(p)), E::load(right(p)), total);
  } else {
    for (Index first = 0; first < depth; first += tensor_core_depth) {
      double sum = total;
      for (Index p = first; p < std::min(first + tensor_core_depth, depth); ++p) {
        sum += double{E::load(left(p))} * E::load(right(p));
      }
      total = truncated(sum);
    }
  }
  return total;
}

template <class E, class C>
void multiply(const plan::GemmCall& call) {
  using T = typename C::Compute;
  const auto alpha = static_cast<T>(call.alpha);
  const auto beta = static_cast<T>(call.beta);
  for (Index matrix = 0; matrix < call.batch; ++matrix) {
    const auto at = [&](const plan::GemmMatrix& of, Index row, Index column, Index bytes) {
      if (of.transposed) std::swap(row, column);
      return of.origin + (matrix * of.batch_stride + row + column * of.leading) * bytes;
    };
    for (Index j = 0; j < call.n; ++j) {
      for (Index i = 0; i < call.m; ++i) {
        const auto total = static_cast<T>(dot<E>(
            call.k, [&](Index p) { return at(call.a, i, p, E::bytes); },
            [&](Index p) { return at(call.b, p, j, E::bytes); }));
        std::byte* result = at(call.c, i, j, C::bytes);
        C::store(result, std::fma(alpha, total, beta == 0 ? 0 : beta * C::load(result)));
      }
    }
  }
}

bool is_accepted(const plan::GemmCall& call) {
  const auto fits = [&](const plan::GemmMatrix& matrix, Index rows, Index columns) {
    if (matrix.transposed) std::swap(rows, columns);
    const Index span = (call.batch - 1) * matrix.batch_stride + (columns - 1) * matrix.leading + rows;
    return matrix.leading >= rows && matrix.batch_stride >= 0 && span <= std::numeric_limits<int>::max();
  };
  const bool has_types =
      (call.c_dtype == call.dtype || (is_half(call.dtype) && call.c_dtype == DType::f32)) &&
      (call.dtype != DType::bf16 || device_attribute(cudaDevAttrComputeCapabilityMajor) >= 8);
  return has_types && std::min({call.m, call.n, call.k, call.batch}) > 0 && !call.c.transposed &&
         fits(call.a, call.m, call.k) && fits(call.b, call.k, call.n) && fits(call.c, call.m, call.n);
}

void queue_gemm(const plan::GemmCall& call, int /*device*/, void* stream) {
  if (!is_accepted(call)) throw std::logic_error("cuBLAS would refuse these arguments");
  const auto work = [call] {
    for_float(call.dtype,
              [&]<class E>(E) { for_float(call.c_dtype, [&]<class C>(C) { multiply<E, C>(call); }); });
  };
  check(sim::enqueue_library_call(static_cast<cudaStream_t>(stream), work), "gemm");
}

}  // namespace

const GemmLibrary& plain_gemm() {
  static const auto& library = *new GemmLibrary{"plain loops in the place of cuBLAS", queue_gemm};
  return library;
}

}  // namespace stridecheck::cuda
