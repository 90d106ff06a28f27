#include "stridecheck/impl/peers/blas_product.hpp"
#include "stridecheck/impl/peers/eigen/maps.hpp"

namespace stridecheck::eigen {
namespace {

template <class T, int Order>
auto map_of(const peers::BlasMatrix<T>& matrix, Index rows, Index columns) {
  using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Order>;
  return Eigen::Map<Matrix, Eigen::Unaligned, Eigen::OuterStride<>>(matrix.data, rows, columns,
                                                                    Eigen::OuterStride<>(matrix.leading));
}

template <class T>
void gemm(const peers::Gemm<T>& job, int threads) {
  auto c = map_of<T, Eigen::RowMajor>(job.c, job.m, job.n);
  if (job.beta == 0) {
    c.setZero();
  } else if (job.beta != 1) {
    c *= job.beta;
  }
  const auto with_map = [](const peers::BlasMatrix<T>& matrix, Index rows, Index columns, auto use) {
    if (matrix.transposed) {
      use(map_of<T, Eigen::ColMajor>(matrix, rows, columns));
    } else {
      use(map_of<T, Eigen::RowMajor>(matrix, rows, columns));
    }
  };
  with_map(job.a, job.m, job.k, [&](const auto& a) {
    with_map(job.b, job.k, job.n, [&](const auto& b) {
      // Eigen threads only its general product, and that poorly when one side is thin.
      const bool by_rows = job.m > job.n;
      const Index shares = std::min(job.m, job.n) <= 16 ? threads : 1;
      const Index total = by_rows ? job.m : job.n;
      const auto multiply = [&](Index share) {
        const Index first = total * share / shares;
        const Index count = total * (share + 1) / shares - first;
        const Index row = by_rows ? first : 0;
        const Index rows = by_rows ? count : job.m;
        const Index column = by_rows ? 0 : first;
        const Index columns = by_rows ? job.n : count;
        c.block(row, column, rows, columns).noalias() +=
            job.alpha * a.middleRows(row, rows) * b.middleCols(column, columns);
      };
      if (shares == 1) {
        multiply(0);
        return;
      }
#pragma omp parallel for num_threads(threads)
      for (Index share = 0; share < shares; ++share) multiply(share);
    });
  });
}

}  // namespace

void product(const Call& call, const Context& context) {
  peers::run_as_gemms(call, context.threads, {gemm<float>, gemm<double>, Eigen::setNbThreads});
}

}  // namespace stridecheck::eigen
