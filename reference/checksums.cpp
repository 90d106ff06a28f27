#include "stridecheck/reference/checksums.hpp"

#include <random>

#include "stridecheck/core/work.hpp"
#include "stridecheck/reference/accumulation.hpp"
#include "stridecheck/reference/operand_views.hpp"

namespace stridecheck::reference {
namespace {

constexpr std::size_t suspect_rows = 3;

/// Number is double, or Bits for integers, which wrap.
template <class Number>
class Checksums {
 public:
  Checksums(const Call& call, std::span<const std::byte> result)
      : views_(call),
        result_(dense_view(const_cast<std::byte*>(result.data()), views_.out.dtype, views_.out.shape)),
        m_(views_.out.rank() - 2),
        alpha_(scalar(views_.alpha)),
        beta_(scalar(views_.beta)),
        weights_(static_cast<std::size_t>(views_.out.shape.back())) {
    // Odd, so that no error wraps to zero.
    for (Number& weight : weights_)
      weight = static_cast<Number>(random_() % (is_real ? 1U << 14 : 1U << 31) | 1);
  }

  std::optional<Sample> sample() {
    const Dims batch(views_.out.shape.begin(), views_.out.shape.begin() + m_);
    for_each_index(batch, {}, [&](Index matrix, const Dims& index) { add_matrix(matrix, index); });
    if (!are_inputs_finite_) return std::nullopt;
    Sample made{{}, is_whole_ && suspects_.empty()};
    for (const Index matrix : {Index{0}, volume(batch) - 1}) {
      made.by_matrix[matrix] = {some_of(views_.out.shape[m_]), some_of(views_.out.shape.back())};
    }
    for (const auto& [distance, matrix, row] : suspects_) made.by_matrix[matrix].rows.insert(row);
    return made;
  }

 private:
  static constexpr bool is_real = std::is_same_v<Number, double>;

  Number scalar(const Scalar& value) {
    if constexpr (is_real) {
      is_whole_ &= is_whole(value.real());
      return round_to(compute_type(views_.out.dtype), value.real());
    } else {
      return static_cast<Bits>(value.integer());
    }
  }

  std::set<Index> some_of(Index count) {
    std::set<Index> some{0, count - 1};
    for (int i = 0; i < 2; ++i) some.insert(static_cast<Index>(random_() % static_cast<Bits>(count)));
    return some;
  }

  /// One matrix of a view times a vector, and the same of their absolute values.
  std::vector<std::pair<Number, double>> times(const View& view, const Dims& batch,
                                               const std::vector<Number>& vector,
                                               const BlockScales& scales = {}) {
    const std::byte* const first = address_of(view, batch);
    const Index row_bytes = view.strides[m_] * view.element_bytes();
    const Index column_bytes = view.strides.back() * view.element_bytes();
    std::vector<std::pair<Number, double>> sums(static_cast<std::size_t>(view.shape[m_]));
    bool are_whole = true;
    const auto add = [&, dtype = view.dtype](Index i, Index j) {
      const Bits bits = load_bits(first + i * row_bytes + j * column_bytes, dtype);
      if constexpr (is_real) {
        const double value = number_of(dtype, bits) * scale_at(scales, i, j);
        are_whole &= std::isfinite(value) && is_whole(value);
        sums[i].first += value * vector[j];
        sums[i].second += std::abs(value * vector[j]);
      } else {
        sums[i].first += static_cast<Bits>(integer_value(dtype, bits)) * vector[j];
      }
    };
    const bool by_rows = std::abs(column_bytes) <= std::abs(row_bytes);
    for (Index outer = 0; outer < view.shape[by_rows ? m_ : m_ + 1]; ++outer) {
      for (Index inner = 0; inner < view.shape[by_rows ? m_ + 1 : m_]; ++inner) {
        by_rows ? add(outer, inner) : add(inner, outer);
      }
    }
    for (const auto& [sum, size] : sums) {
      // Beyond this a double could round an error away.
      is_whole_ &= are_whole && size < 0x1p52;
      are_inputs_finite_ &= &view == &result_ || std::isfinite(size);
    }
    return sums;
  }

  void add_matrix(Index matrix, const Dims& batch) {
    std::vector<Number> folded;
    for (const auto& [sum, size] : times(views_.b, batch, weights_, views_.b_scales)) folded.push_back(sum);
    const auto products = times(views_.a, batch, folded, views_.a_scales);
    const auto results = times(result_, batch, weights_);
    const auto addends =
        beta_ != 0 ? times(views_.addend, batch, weights_) : decltype(results)(results.size());
    for (std::size_t row = 0; row < results.size(); ++row) {
      const Number residual = results[row].first - alpha_ * products[row].first - beta_ * addends[row].first;
      double distance = 0;
      if constexpr (is_real) {
        const double scale = std::abs(alpha_) * products[row].second + std::abs(beta_) * addends[row].second;
        distance = residual == 0 ? 0 : (std::isnan(residual) ? INFINITY : std::abs(residual) / scale);
      } else {
        distance = integer_bits(result_.dtype, static_cast<std::int64_t>(residual)) != 0 ? 1 : 0;
      }
      if (distance == 0) continue;
      suspects_.emplace(-distance, matrix, static_cast<Index>(row));
      if (suspects_.size() > suspect_rows) suspects_.erase(std::prev(suspects_.end()));
    }
  }

  bool is_whole_ = true;
  bool are_inputs_finite_ = true;
  std::mt19937_64 random_;  // NOLINT(bugprone-random-generator-seed): a verdict must repeat.
  ProductViews views_;
  View result_;
  int m_;  ///< The axis of the rows.
  Number alpha_;
  Number beta_;
  std::vector<Number> weights_;
  std::set<std::tuple<double, Index, Index>> suspects_;  ///< The furthest off first.
};

}  // namespace

std::optional<Sample> sample_by_checksums(const Call& call, std::span<const std::byte> result) {
  if (!multiplies(*call.op) || element_operations(call) < least_sampled_operations) return std::nullopt;
  return is_float(call.out.dtype) ? Checksums<double>(call, result).sample()
                                  : Checksums<Bits>(call, result).sample();
}

}  // namespace stridecheck::reference
