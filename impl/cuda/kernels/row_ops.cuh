// What each op along rows needs to know of a row, and what it then does. A summary takes in one pack
// at a time and merges with another, so a row is read once however it is shared out.
#pragma once

#include "stridecheck/impl/cuda/kernels/elements.cuh"
#include "stridecheck/impl/cuda/kernels/functions.cuh"
#include "stridecheck/impl/cuda/kernels/team.cuh"

namespace stridecheck::cuda {

template <class E>
struct Summing {
  using Of = E;
  using Total = typename E::Total;
  using Summary = Sum<Total>;
  static constexpr bool reduces = true;

  __device__ static Summary nothing() { return {0}; }
  __device__ Summary with(const Summary& summary, const typename E::Values& values, int /*count*/) const {
    Total total = 0;
    SC_UNROLL
    for (int i = 0; i < E::width; ++i) total += static_cast<Total>(values[i]);
    return summary.merged({total});
  }
  __device__ Total result(const Summary& summary) const {
    return E::is_float ? summary.total / divisor : summary.total;
  }

  Total divisor;
};

template <class T>
struct Moments {
  __device__ Moments merged(const Moments& other) const {
    const T both = count + other.count;
    const T step = other.mean - mean;
    const T shift = step * (both > 0 ? other.count / both : T{0});
    return {both, mean + shift, squares + other.squares + shift * count * step};
  }
  template <class Function>
  __device__ Moments map(Function function) const {
    return {function(count), function(mean), function(squares)};
  }

  T count;
  T mean;
  T squares;  ///< Of the distances from the mean.
};

template <class E>
struct TakingMoments {
  using Of = E;
  using T = typename E::Compute;
  using Summary = Moments<T>;

  __device__ static Summary nothing() { return {0, 0, 0}; }
  __device__ Summary with(const Summary& summary, const typename E::Values& values, int count) const {
    T mean = 0;
    if (centred) {
      // Measured from the first, so that a constant row has no error at all.
      SC_UNROLL
      for (int i = 1; i < E::width; ++i) mean += i < count ? values[i] - values[0] : T{0};
      mean = values[0] + (count == E::width ? mean / E::width : mean / static_cast<T>(count));
    }
    T squares = 0;
    SC_UNROLL
    for (int i = 0; i < E::width; ++i) {
      const T distance = i < count ? values[i] - mean : T{0};
      squares = fma(distance, distance, squares);
    }
    return summary.merged({static_cast<T>(count), mean, squares});
  }

  bool centred;  ///< Otherwise the mean is taken to be zero.
  T divisor;
};

/// var and std.
template <class E>
struct Spread : TakingMoments<E> {
  static constexpr bool reduces = true;

  __device__ auto result(const Moments<typename E::Compute>& summary) const {
    const auto variance = summary.squares / this->divisor;
    return takes_root ? sqrt(variance) : variance;
  }

  bool takes_root;
};

/// A row's results follow from x - centre and the factor.
template <class T>
struct Scale {
  T centre;
  T factor;
};

template <class E>
struct Normalising : TakingMoments<E> {
  using T = typename E::Compute;
  static constexpr bool reduces = false;
  static constexpr bool affine = true;

  __device__ Scale<T> scale(const Moments<T>& summary) const {
    const T variance = summary.squares / this->divisor;
    return {summary.mean, 1 / (eps_on_std ? sqrt(variance) + eps : sqrt(variance + eps))};
  }
  __device__ static T apply(T x, const Scale<T>& scale) { return (x - scale.centre) * scale.factor; }

  T eps;
  bool eps_on_std;
};

template <class T>
struct Exponentials {
  /// While all is minus infinity, subtracting the maximum would give NaN too early.
  __device__ T pivot() const { return top == static_cast<T>(-INFINITY) ? T{0} : top; }

  __device__ Exponentials merged(const Exponentials& other) const {
    const Exponentials high = other.top > top ? other : *this;
    const Exponentials low = other.top > top ? *this : other;
    return {high.top, fma(low.total, exp(low.top - high.pivot()), high.total)};
  }
  template <class Function>
  __device__ Exponentials map(Function function) const {
    return {function(top), function(total)};
  }

  T top;
  T total;  ///< Of exp(x - top).
};

template <class E>
struct Softmax {
  using Of = E;
  using T = typename E::Compute;
  using Summary = Exponentials<T>;
  static constexpr bool reduces = false;
  static constexpr bool affine = false;

  __device__ static Summary nothing() { return {static_cast<T>(-INFINITY), 0}; }
  __device__ Summary with(const Summary& summary, typename E::Values values, int count) const {
    update(values, [count](T x, int i) { return i < count ? x : static_cast<T>(-INFINITY); });
    Summary part{summary.top, 0};
    SC_UNROLL
    for (int i = 0; i < E::width; ++i) part.top = fmax(part.top, values[i]);
    SC_UNROLL
    for (int i = 0; i < E::width; ++i) part.total += exp(values[i] - part.pivot());
    return part.merged(summary);
  }
  __device__ Scale<T> scale(const Summary& summary) const { return {summary.top, 1 / summary.total}; }
  __device__ static T apply(T x, const Scale<T>& scale) { return exp(x - scale.centre) * scale.factor; }
};

template <class E>
struct LogSoftmax : Softmax<E> {
  using T = typename E::Compute;

  __device__ Scale<T> scale(const Exponentials<T>& summary) const {
    return {summary.top, log(summary.total)};
  }
  __device__ static T apply(T x, const Scale<T>& scale) { return (x - scale.centre) - scale.factor; }
};

}  // namespace stridecheck::cuda
