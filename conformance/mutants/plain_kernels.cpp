#include "stridecheck/conformance/mutants/plain_kernels.hpp"

#include <vector>

#include "stridecheck/reference/operand_views.hpp"

namespace stridecheck::mutants {
namespace {

using reference::for_each_index;

template <class T>
class Plain {
 public:
  using Values = std::vector<T>;

  Plain(const Call& call, const Method& method)
      : call_(call), attributes_(call.attributes), method_(method) {}

  void run() const {
    if (call_.op->family() == Family::product) {
      product(reference::ProductViews(call_));
    } else {
      reference::for_each_row(call_, {}, [&](const reference::RowViews& row) { one_row(row); });
    }
  }

 private:
  static T at(const View& view, const Dims& index) {
    return static_cast<T>(reference::float_at(view, index));
  }

  static void store(const View& view, const Dims& index, T value) {
    reference::store_bits(reference::address_of(view, index), view.dtype,
                          reference::float_bits(view.dtype, value));
  }

  static Values read(const View& view) {
    Values values;
    for_each_index(view.shape, {}, [&](Index, const Dims& index) { values.push_back(at(view, index)); });
    return values;
  }

  /// Of a[i] * b[i] over [first, last), or of a[i] where b is empty.
  T dot(const Values& a, const Values& b, Index first, Index last) const {
    const Index length = std::ssize(a);
    if (method_.order == Order::pairwise && last - first > 2) {
      return dot(a, b, first, (first + last) / 2) + dot(a, b, (first + last) / 2, last);
    }
    std::array<T, 8> sums{};
    for (Index turn = first; turn < last; ++turn) {
      const Index i = method_.order == Order::reversed ? length - 1 - turn : turn;
      if (length >= method_.drops_a_term_from && i == length / 3) continue;
      T& sum = sums[method_.order == Order::lanes ? i % 8 : 0];
      const T factor = b.empty() ? 1 : b[i];
      sum = method_.fused ? std::fma(a[i], factor, sum) : sum + a[i] * factor;
      if (length >= method_.f16_accumulator_from) sum = static_cast<T>(reference::round_to(DType::f16, sum));
    }
    return ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]));
  }

  T dot(const Values& a, const Values& b = {}) const { return dot(a, b, 0, std::ssize(a)); }

  /// The mean, and the sum of squared distances from it.
  std::pair<T, T> moments(Values x) const {
    const auto n = static_cast<T>(x.size());
    T mean = dot(x) / n;
    if (method_.one_pass_variance) return {mean, std::max<T>(dot(x, x) - n * mean * mean, 0)};
    if (!method_.running || !std::isfinite(mean)) {
      for (T& value : x) value -= mean;
      return {mean, dot(x, x)};
    }
    if (method_.order == Order::reversed) std::ranges::reverse(x);
    T squares = mean = 0;
    for (std::size_t i = 0; i < x.size(); ++i) {
      const T gap = x[i] - mean;
      mean += gap / static_cast<T>(i + 1);
      squares += gap * (x[i] - mean);
    }
    return {mean, squares};
  }

  Values softmax(Values x) const {
    T top = method_.softmax_without_maximum ? 0 : -std::numeric_limits<T>::infinity();
    T total = 0;
    for (const T value : x) {
      const T higher = method_.softmax_without_maximum ? 0 : std::max(top, value);
      if (value != -INFINITY || method_.online_without_guard) {
        total = total * std::exp(top - higher) + std::exp(value - higher);
      }
      top = higher;
    }
    for (T& value : x) value = std::exp(value - top);
    if (!method_.running) total = dot(x);
    for (T& value : x) value = method_.fused ? value * (1 / total) : value / total;
    return x;
  }

  T reduce(const Values& x) const {
    const OpId op = call_.op->id;
    if (op == OpId::sum) return dot(x);
    const auto [mean, squares] = moments(x);
    if (op == OpId::mean) return mean;
    const T variance = std::ssize(x) > attributes_.correction
                           ? squares / static_cast<T>(std::ssize(x) - attributes_.correction)
                           : NAN;
    return op == OpId::var ? variance : std::sqrt(variance);
  }

  void normalise(const reference::RowViews& row, const Values& x) const {
    const auto [mean, squares] = call_.op->id == OpId::rms_norm ? std::pair<T, T>{0, dot(x, x)} : moments(x);
    const T variance = squares / static_cast<T>(x.size());
    const auto eps = static_cast<T>(attributes_.eps);
    const T divisor =
        attributes_.eps_on == EpsOn::std ? std::sqrt(variance) + eps : std::sqrt(variance + eps);
    for_each_index(row.x.shape, {}, [&, centre = mean](Index i, const Dims& index) {
      const T weight = row.weight ? at(*row.weight, index) : 1;
      const T bias = row.bias ? at(*row.bias, index) : 0;
      // The fused form folds everything but x into one scale and one shift.
      const T scale = weight / divisor;
      store(row.out, index,
            method_.fused ? std::fma(x[i], scale, bias - centre * scale)
                          : (x[i] - centre) / divisor * weight + bias);
    });
  }

  void one_row(const reference::RowViews& row) const {
    const Values x = read(row.x);
    if (call_.op->family() == Family::reduction) {
      store(row.out, {}, reduce(x));
    } else if (call_.op->family() == Family::norm) {
      normalise(row, x);
    } else {
      const Values result = softmax(x);
      for_each_index(row.x.shape, {}, [&](Index i, const Dims& index) { store(row.out, index, result[i]); });
    }
  }

  Values line(const View& factor, Dims index, int axis) const {
    index[axis] = 0;
    Values values = read(
        {reference::address_of(factor, index), factor.dtype, {factor.shape[axis]}, {factor.strides[axis]}});
    if (method_.tf32) {
      for (T& value : values) {
        value = std::bit_cast<float>(std::bit_cast<std::uint32_t>(static_cast<float>(value)) & ~0x1FFFU);
      }
    }
    return values;
  }

  void product(const reference::ProductViews& views) const {
    const int last = views.out.rank() - 1;
    const auto beta = static_cast<T>(views.beta.real());
    Values row;
    for_each_index(views.out.shape, {}, [&](Index, const Dims& index) {
      if (index[last] == 0) row = line(views.a, index, last);
      const T scaled = static_cast<T>(views.alpha.real()) * dot(row, line(views.b, index, last - 1));
      store(views.out, index, beta == 0 ? scaled : scaled + beta * at(views.addend, index));
    });
  }

  const Call& call_;
  const Attributes& attributes_;
  const Method& method_;
};

}  // namespace

void run_plainly(const Call& call, const Method& method) {
  if (call.dtype() == DType::f64) {
    Plain<double>(call, method).run();
  } else {
    Plain<float>(call, method).run();
  }
}

}  // namespace stridecheck::mutants
