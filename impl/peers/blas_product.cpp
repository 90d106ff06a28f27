#include "stridecheck/impl/peers/blas_product.hpp"

#include <vector>

#include "stridecheck/impl/plan/product.hpp"

namespace stridecheck::peers {
namespace {

/// Below this many multiply-adds, threads cost more than they give.
constexpr Index threaded_work = 1 << 17;
constexpr Index largest_dimension = std::numeric_limits<int>::max();

template <class T>
std::optional<BlasMatrix<T>> as_blas(const plan::Matrix& matrix, Index rows, Index columns) {
  const Index size = sizeof(T);
  auto* data = reinterpret_cast<T*>(matrix.origin);
  const auto fits = [&](Index step, Index length, Index pitch, Index count) {
    return (step == size || length == 1) &&
           (count == 1 || (pitch >= length * size && pitch / size <= largest_dimension));
  };
  if (fits(matrix.column_bytes, columns, matrix.row_bytes, rows)) {
    return BlasMatrix<T>{data, rows == 1 ? columns : matrix.row_bytes / size, false};
  }
  if (fits(matrix.row_bytes, rows, matrix.column_bytes, columns)) {
    return BlasMatrix<T>{data, columns == 1 ? rows : matrix.column_bytes / size, true};
  }
  return std::nullopt;
}

template <class T, class Visit>
void for_each_element(const plan::Matrix& matrix, const BlasMatrix<T>& dense, Index rows, Index columns,
                      Visit visit) {
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < columns; ++j) {
      visit(*reinterpret_cast<T*>(matrix.from(i, j).origin), dense.data[i * dense.leading + j]);
    }
  }
}

template <class T>
void run_one(const plan::Product& p, const plan::PerOperand& offsets, void (*gemm)(const Gemm<T>&, int),
             int threads) {
  // Kept between calls, so that a copy does not pay for page faults too.
  thread_local std::array<std::vector<T>, 3> buffers;
  const auto shifted = [&](plan::Matrix matrix, int k) {
    matrix.origin += offsets[k];
    return matrix;
  };
  const auto reachable = [&](const plan::Matrix& matrix, int k, Index rows, Index columns) {
    const std::optional<BlasMatrix<T>> direct = as_blas<T>(shifted(matrix, k), rows, columns);
    if (direct && (k != 0 || !direct->transposed)) return *direct;
    buffers[k].resize(std::max(buffers[k].size(), static_cast<std::size_t>(rows * columns)));
    const BlasMatrix<T> dense{buffers[k].data(), columns, false};
    for_each_element(shifted(matrix, k), dense, rows, columns, [](T& given, T& copy) { copy = given; });
    return dense;
  };
  const BlasMatrix<T> c = reachable(p.out, 0, p.m, p.n);
  auto beta = static_cast<T>(p.beta.real());
  if (p.bias.origin != nullptr) {
    for_each_element(p.bias, c, p.m, p.n, [](T& bias, T& element) { element = bias; });
    beta = 1;
  }
  if (p.k > 0) {
    gemm({p.m, p.n, p.k, static_cast<T>(p.alpha.real()), beta, reachable(p.a, 1, p.m, p.k),
          reachable(p.b, 2, p.k, p.n), c},
         threads);
  } else {
    for_each_element(p.out, c, p.m, p.n, [&](T&, T& element) { element = beta == 0 ? 0 : beta * element; });
  }
  if (c.data == buffers[0].data()) {
    for_each_element(shifted(p.out, 0), c, p.m, p.n, [](T& out, T& copy) { out = copy; });
  }
}

}  // namespace

void run_as_gemms(const Call& call, int threads, const GemmLibrary& library) {
  plan::Product product = plan::product_of(call);
  if (product.out.column_bytes != call.out.element_bytes()) product.transpose();
  const Index count = plan::volume(product.batch);
  if (call.out.count() * product.k < threaded_work) threads = 1;
  const int shares = count >= threads ? threads : 1;
  library.set_threads(threads / shares);
  const auto run_share = [&](Index share) {
    plan::Odometer batch(product.batch, count * share / shares);
    for (Index i = count * share / shares; i < count * (share + 1) / shares; ++i, batch.advance()) {
      if (product.dtype == DType::f32) {
        run_one(product, batch.offsets(), library.f32, threads / shares);
      } else {
        run_one(product, batch.offsets(), library.f64, threads / shares);
      }
    }
  };
  if (shares == 1) {
    run_share(0);
    return;
  }
#pragma omp parallel for num_threads(shares)
  for (Index share = 0; share < shares; ++share) run_share(share);
}

}  // namespace stridecheck::peers
