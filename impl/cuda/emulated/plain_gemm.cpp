#include "stridecheck/impl/cuda/emulated/plain_gemm.hpp"

#include "stridecheck/impl/cuda/context.hpp"
#include "stridecheck/impl/cuda/kernels/elements.cuh"
#include "stridecheck/impl/cuda/sim/emulator.hpp"

namespace stridecheck::cuda {
namespace {

template <class E>
void multiply(const plan::GemmCall& call) {
  using T = typename E::Compute;
  using Wide = std::conditional_t<sizeof(T) == 8, long double, double>;
  const auto alpha = static_cast<T>(call.alpha);
  const auto beta = static_cast<T>(call.beta);
  for (Index matrix = 0; matrix < call.batch; ++matrix) {
    const auto at = [&](const plan::GemmMatrix& of, Index row, Index column) {
      if (of.transposed) std::swap(row, column);
      return of.origin + (matrix * of.batch_stride + row + column * of.leading) * E::bytes;
    };
    for (Index j = 0; j < call.n; ++j) {
      for (Index i = 0; i < call.m; ++i) {
        Wide total = 0;
        for (Index p = 0; p < call.k; ++p) {
          total += Wide{E::load(at(call.a, i, p))} * E::load(at(call.b, p, j));
        }
        const Wide old = beta == 0 ? 0 : Wide{beta} * E::load(at(call.c, i, j));
        E::store(at(call.c, i, j), static_cast<T>(alpha * total + old));
      }
    }
  }
}

}  // namespace

void plain_gemm(const plan::GemmCall& call, void* stream) {
  const auto clears = [](const plan::GemmMatrix& matrix, int rows, int columns) {
    return matrix.leading >= (matrix.transposed ? columns : rows) && matrix.batch_stride >= 0;
  };
  if (std::min({call.m, call.n, call.k, call.batch}) < 1 || call.c.transposed ||
      !clears(call.a, call.m, call.k) || !clears(call.b, call.k, call.n) || !clears(call.c, call.m, call.n)) {
    throw std::logic_error("cuBLAS would refuse these arguments");
  }
  check(sim::enqueue_library_call(static_cast<cudaStream_t>(stream),
                                  [call] { for_float(call.dtype, [&]<class E>(E) { multiply<E>(call); }); }),
        "gemm");
}

}  // namespace stridecheck::cuda
