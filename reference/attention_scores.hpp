// One query's scores against the keys of its head, and how far a kernel's may be from them.
#pragma once

#include "stridecheck/core/geometry.hpp"
#include "stridecheck/reference/accumulation.hpp"
#include "stridecheck/reference/indexing.hpp"

namespace stridecheck::reference {

template <class Wide>
struct Score {
  Index key;
  Wide value;
  Both<Wide> error;
};

template <class Wide>
class Scores {
 public:
  Scores(const Call& call, Rules rules)
      : call_(call),
        of_(call),
        rules_(rules),
        accumulator_(call.dtype(), {rules.flags & ~SC_HALF_ACCUMULATION}),
        growth_(Accumulator(call.dtype(), rules).growth<Wide>(of_.head_size)) {
    const Dims shape{of_.batch, of_.heads, of_.queries, of_.keys};
    if (const View* mask = call.find_input("mask")) mask_ = stretch(*mask, shape, 4 - mask->rank());
  }

  void select_keys(Index batch, Index key_head) {
    channels_.resize(static_cast<std::size_t>(of_.head_size));
    are_keys_finite_ = true;
    for (Index d = 0; d < of_.head_size; ++d) {
      read_line(call_.inputs[1], {batch, key_head, 0, d}, 2, channels_[d]);
      for (const double value : channels_[d]) are_keys_finite_ &= std::abs(value) < largest_factor;
    }
  }

  /// `index` is the query's batch, head and number.
  void select_query(const Dims& index) {
    read_line(call_.inputs[0], {index[0], index[1], index[2], 0}, 3, query_);
    const auto [first, last] = keys_in_reach(index[2]);
    multiply(first, last);
    live.clear();
    may_leak_nan = !are_keys_finite_ || !std::ranges::all_of(query_, [](double value) {
      return std::abs(value) < largest_factor;
    });
    for (Index key = first; key < last; ++key) {
      double added = 0;
      if (mask_) {
        const Bits bits = bits_at(*mask_, {index[0], index[1], index[2], key});
        added = is_float(mask_->dtype) ? float_value(mask_->dtype, bits) : (bits != 0 ? 0 : -HUGE_VAL);
      }
      if (added != -HUGE_VAL)
        live.push_back(score_of(key, {sums_[key], magnitudes_[key], squares_[key]}, added));
    }
    may_leak_nan &= std::ssize(live) < of_.keys;
  }

  std::vector<Score<Wide>> live;
  /// A masked key's score may not be finite, and a kernel may mask by adding.
  bool may_leak_nan = false;

 private:
  /// Products of smaller ones, and their sums, are finite.
  static constexpr double largest_factor = 0x1p50;

  std::pair<Index, Index> keys_in_reach(Index query) const {
    const Attributes& given = call_.attributes;
    const Index place = given.causal == Causal::bottom_right ? query + of_.keys - of_.queries : query;
    Index first = 0;
    Index last = of_.keys;
    if (given.window_left >= 0 && given.window_left < place) first = place - given.window_left;
    if (given.window_right >= 0 && given.window_right < last - place) last = place + given.window_right + 1;
    if (given.causal != Causal::none) last = std::min(last, place + 1);
    return {first, std::max(first, last)};
  }

  /// Across the keys, so that the compiler can use vectors without reordering a sum.
  void multiply(Index first, Index last) {
    for (std::vector<Wide>* all : {&sums_, &magnitudes_, &squares_}) {
      all->resize(static_cast<std::size_t>(of_.keys));
      if (first < last) std::fill(all->begin() + first, all->begin() + last, 0);
    }
    for (Index d = 0; d < of_.head_size; ++d) {
      const Wide q = query_[d];
      const double* k = channels_[d].data();
      for (Index key = first; key < last; ++key) {
        sums_[key] += q * k[key];
        magnitudes_[key] += std::abs(q * k[key]);
      }
      for (Index key = first; key < last && rules_.lenient; ++key) squares_[key] += q * k[key] * q * k[key];
    }
  }

  Score<Wide> score_of(Index key, const Terms<Wide>& dot, double added) const {
    const DType dtype = call_.dtype();
    const Wide u = accumulator_.u;
    const Wide step = rules_.step_roundoff(dtype);
    const Wide scale = std::abs(of_.scale);
    Wide value = of_.scale * dot.sum;
    if (std::isfinite(dot.magnitude) && dot.magnitude * std::max<Wide>(scale, 1) > accumulator_.largest / 4) {
      return {key, value, {INFINITY, INFINITY}};
    }
    // A kernel may scale q, k or both first, and a half type may hold them, the product and the score.
    const Wide tf32 = rules_.tf32() && dtype == DType::f32 ? 0x1p-9 : 0;
    const Wide narrowed = step == 0 ? 0 : step * std::min(2 * dot.magnitude, 4 * std::sqrt(dot.squares));
    const Wide own = scale * ((4 * u + tf32) * dot.magnitude + narrowed) + 2 * step * std::abs(value);
    Both<Wide> error{own, own};
    if (dot.magnitude > 0) {
      error.sound += scale * growth_.sound * dot.magnitude;
      error.tight += scale * growth_.tight * dot.magnitude;
    }
    if (const Wide cap = call_.attributes.softcap; cap > 0) {
      const Wide tanh = std::tanh(value / cap);
      // A GPU's fast tanh is good to 2^-11, and one that is made from exp has an absolute error.
      const Wide rounded =
          cap * (8 * u + std::abs(tanh) * (3 * step + (rules_.fast_math(dtype) ? 0x1p-10 : 0)));
      for (Wide* bound : {&error.sound, &error.tight}) {
        const Wide nearest = std::tanh(std::max<Wide>(std::abs(value) - *bound, 0) / cap);
        *bound = value == 0 && *bound == 0 ? 0 : *bound * (1 - nearest * nearest) + rounded;
      }
      value = cap * tanh;
    }
    value += added;
    // From adding the mask, and from a change of base before the top is subtracted.
    const Wide last = 4 * u * (std::abs(value) + std::abs(added)) + (added != 0 ? step * std::abs(value) : 0);
    return {key, value, {error.sound + last, error.tight + last}};
  }

  const Call& call_;
  AttentionShape of_;
  Rules rules_;
  Accumulator accumulator_;
  Both<Wide> growth_;
  std::optional<View> mask_;
  std::vector<std::vector<double>> channels_;
  bool are_keys_finite_ = true;
  std::vector<double> query_;
  std::vector<Wide> sums_;
  std::vector<Wide> magnitudes_;
  std::vector<Wide> squares_;
};

}  // namespace stridecheck::reference
