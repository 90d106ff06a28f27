// out = softmax(scores) * v, one query at a time. docs/error-bounds.md derives the bounds.
#include <ranges>

#include "stridecheck/reference/attention_scores.hpp"
#include "stridecheck/reference/families.hpp"

namespace stridecheck::reference {
namespace {

template <class Wide>
class Attention {
 public:
  Attention(const Call& call, Rules rules)
      : call_(call),
        of_(call),
        dtype_(call.dtype()),
        rules_(rules),
        accumulator_(dtype_, rules),
        scores_(call, rules) {
    // Tensor cores take the weights in the type of v.
    if (is_half(dtype_)) weight_roundoff_ = format_of(dtype_).unit_roundoff();
    if (rules.tf32() && dtype_ == DType::f32) weight_roundoff_ = 0x1p-9;
    least_weight_ = std::max(format_of(compute_type(dtype_)).smallest_normal(),
                             rules.flushes_subnormals() ? format_of(dtype_).smallest_normal()
                                                        : format_of(dtype_).smallest_subnormal() / 2);
  }

  void evaluate(Sink sink, Part part, std::size_t output) {
    Dims selected;
    for_each_index({of_.batch, of_.heads, of_.queries}, part, [&](Index row, const Dims& index) {
      if (const Dims head{index[0], index[1] / of_.heads_per_key_head()};
          head != std::exchange(selected, head)) {
        scores_.select_keys(head[0], head[1]);
        if (output == 0) select_values(head[0], head[1]);
      }
      scores_.select_query(index);
      const std::optional<Expected> special = weigh(output);
      const auto emit = [&](Index position, Expected expected, bool is_spoilt) {
        expected.may_be_nan |= scores_.may_leak_nan || is_spoilt;
        sink(position, expected);
      };
      if (output == 1) return emit(row, special ? *special : logarithm(), false);
      if (!special) mix_values();
      for (Index e = 0; e < of_.value_size; ++e) {
        emit(row * of_.value_size + e, special ? *special : element(e), !is_channel_finite_[e]);
      }
    });
  }

 private:
  struct Weight {
    Wide share;
    Both<Wide> error = {};  ///< Absolute, from its score and its exp.
    Wide least = 0;         ///< With the next, the ends of its sound range.
    Wide most = 0;
  };

  void select_values(Index batch, Index key_head) {
    values_.resize(static_cast<std::size_t>(of_.keys));
    is_channel_finite_.assign(static_cast<std::size_t>(of_.value_size), true);
    largest_value_ = 0;
    for (Index key = 0; key < of_.keys; ++key) {
      read_line(call_.inputs[2], {batch, key_head, key, 0}, 3, values_[key]);
      for (Index e = 0; e < of_.value_size; ++e) {
        if (!std::isfinite(values_[key][e])) is_channel_finite_[e] = false;
        if (std::isfinite(values_[key][e]))
          largest_value_ = std::max(largest_value_, std::abs(values_[key][e]));
      }
    }
  }

  /// The softmax of the scores. If it has none, returns what the whole row is instead.
  std::optional<Expected> weigh(std::size_t output) {
    const std::vector<Score<Wide>>& live = scores_.live;
    if (live.empty()) {
      if (output == 0) return Expected::exactly(0);
      return rules_.canonical() ? Expected::exactly(-INFINITY) : Expected::anything(-INFINITY);
    }
    if (std::ranges::any_of(live, [](const Score<Wide>& score) { return std::isnan(score.value); })) {
      Expected expected = Expected::exactly(NAN);
      // A maximum that drops NaN makes such a row look fully masked.
      const auto counts = [](const Score<Wide>& score) { return score.value > -INFINITY; };
      if (std::ranges::none_of(live, counts) && rules_.lenient)
        output == 0 ? expected.admit(0) : void(expected.may_be_anything = true);
      return expected;
    }
    top_ = std::ranges::max(live, {}, &Score<Wide>::value).value;
    weights_.clear();
    for (const Score<Wide>& score : live) weights_.push_back({std::exp(score.value - top_)});
    total_ = sum_of<Wide>(std::ssize(live), [&](Index j) { return weights_[j].share; });
    if (!std::isfinite(top_)) return Expected::anything(NAN);
    bound_weights();
    return std::nullopt;
  }

  void bound_weights() {
    const Wide u = accumulator_.u;
    const Wide step = rules_.step_roundoff(dtype_);
    const Wide negligible = u / static_cast<Wide>(weights_.size()) / static_cast<Wide>(weights_.size());
    Index counted = 1;
    total_error_ = {0, 0};
    is_uniform_ = true;
    for (std::size_t j = 0; j < weights_.size(); ++j) {
      const Score<Wide>& score = scores_.live[j];
      Weight& weight = weights_[j];
      const Wide distance = top_ - score.value;
      counted += weight.share > negligible ? 1 : 0;
      weight.share /= total_;
      const Wide of_power = (6 + 5 * distance) * u + step * (1 + distance);
      if (step > 0) {
        const Wide all = (score.error.sound + of_power) * (1 + 2 * step);
        weight.least = std::exp(-all - distance) / total_;
        weight.most = std::exp(all - distance) / total_;
      }
      const auto error = [&](Wide of_score) -> Wide {
        const Wide all = of_score + of_power;
        if (!std::isfinite(all)) return INFINITY;
        return all < 1 ? weight.share * all * (1 + all) : std::exp(all - distance) / total_;
      };
      weight.error = {error(score.error.sound), error(score.error.tight)};
      total_error_ = {total_error_.sound + weight.error.sound, total_error_.tight + weight.error.tight};
      is_uniform_ &= score.value == 0 && score.error.sound == 0;
    }
    growth_ = accumulator_.template growth<Wide>(counted + 2);
    // The sums are rescaled whenever the maximum rises.
    if (!is_uniform_) growth_.sound += 7 * accumulator_.template growth<Wide>(counted - 2).sound;
    growth_.sound = std::min<Wide>(growth_.sound, accumulator_.most_error);
    growth_.tight = std::min(growth_.tight, growth_.sound);
  }

  /// Whether rounding could change the weights beyond recognition, as under a mask of -1e30 on every key.
  bool is_unbounded() const { return !(total_error_.sound < Wide{0.5}); }

  Expected logarithm() const {
    const Wide value = top_ + std::log(total_);
    if (is_unbounded()) return Expected::anything(static_cast<double>(value));
    // The total may be that of the rounded weights.
    const Wide own = (8 + 6 * std::log(total_) + 4 * std::abs(top_)) * accumulator_.u +
                     (is_uniform_ ? 0 : weight_roundoff_) +
                     rules_.step_roundoff(dtype_) * (is_uniform_ ? 0 : std::abs(value));
    const Both<Wide> shift = is_uniform_ ? Both<Wide>{0, 0} : total_error_;
    return Expected::around(value, own + growth_.sound - std::log1p(-shift.sound),
                            own + growth_.tight - std::log1p(-shift.tight));
  }

  void mix_values() {
    const auto size = static_cast<std::size_t>(of_.value_size);
    for (std::vector<Wide>* all : {&results_, &magnitudes_, &sound_shifts_, &tight_shifts_, &underflows_})
      all->assign(size, 0);
    for (std::size_t j = 0; j < weights_.size(); ++j) {
      const double* v = values_[scores_.live[j].key].data();
      const Wide p = weights_[j].share;
      for (std::size_t e = 0; e < size; ++e) {
        results_[e] += p * v[e];
        magnitudes_[e] += p * std::abs(v[e]);
      }
      if (p * weight_roundoff_ >= least_weight_ || (weight_roundoff_ == 0 && p >= least_weight_)) continue;
      for (std::size_t e = 0; e < size; ++e) underflows_[e] += std::min(p, least_weight_) * std::abs(v[e]);
    }
    for (std::size_t j = 0; j < weights_.size() && !is_uniform_; ++j) {
      const double* v = values_[scores_.live[j].key].data();
      const auto [sound, tight] = weights_[j].error;
      for (std::size_t e = 0; e < size; ++e) {
        const Wide distance = std::abs(v[e] - results_[e]);
        sound_shifts_[e] += sound * distance;
        tight_shifts_[e] += tight * distance;
      }
    }
  }

  /// Equal weights are all rounded alike, and adding a zero is exact. That shows one lost key in a long row.
  Both<Wide> uniform_error(Index e) const {
    Index terms = 0;
    Wide running = 0;
    Range partial{0, 0};
    for (const Score<Wide>& score : scores_.live) {
      terms += values_[score.key][e] != 0 ? 1 : 0;
      running += values_[score.key][e] * weights_[0].share;
      partial.cover({static_cast<double>(running), static_cast<double>(running)});
    }
    // A kernel that splits the keys may keep each part's result in a half type.
    const Wide parts =
        rules_.step_roundoff(dtype_) * std::min<Wide>(2 * magnitudes_[e], 16 * (partial.high - partial.low));
    const Wide common = parts + (2 * weight_roundoff_ + 12 * accumulator_.u) * std::abs(results_[e]) +
                        (dtype_ == DType::f32 ? weight_roundoff_ * magnitudes_[e] : 0);
    const Both<Wide> growth = accumulator_.template growth<Wide>(terms + 1);
    const Wide sound = std::min<Wide>(growth.sound, accumulator_.most_error);
    return {common + sound * magnitudes_[e], common + std::min(growth.tight, sound) * magnitudes_[e]};
  }

  /// How far the result can go to one side. Every weight beyond it is then at its most, and every other at
  /// its least. One step toward that point, and a bound on what is left, are enough.
  Wide farthest(Index e, Wide side, Wide roundoff) const {
    Wide point = side * results_[e];
    for (int turn = 0;; ++turn) {
      Wide pull = 0;
      Wide total = 0;
      Wide least_total = 0;
      Wide magnitude = 0;
      for (std::size_t j = 0; j < weights_.size(); ++j) {
        const Wide value = side * values_[scores_.live[j].key][e];
        const Wide weight = value > point ? weights_[j].most : weights_[j].least;
        pull += weight * (value - point);
        total += weight;
        least_total += weights_[j].least;
        magnitude += weights_[j].most * std::abs(value);
      }
      if (turn == 1) return side * (point + (std::max<Wide>(pull, 0) + roundoff * magnitude) / least_total);
      point += pull / total;
    }
  }

  /// Whatever the weights have become, the result lies among the values, unless a score can overflow.
  Expected any_mean(Index e) const {
    const auto value = static_cast<double>(results_[e]);
    const auto is_bounded = [](const Score<Wide>& score) { return !std::isinf(score.error.sound); };
    if (!is_channel_finite_[e] || std::abs(top_) > 4096 || !std::ranges::all_of(scores_.live, is_bounded))
      return Expected::anything(value);
    Range all;
    for (const Score<Wide>& score : scores_.live) all.cover({values_[score.key][e], values_[score.key][e]});
    const double slack = std::max(-all.low, all.high) / 8 + format_of(dtype_).smallest_normal();
    Expected expected = Expected::around(value, 0.0, 0.0);
    expected.sound = expected.tight = {all.low - slack, all.high + slack};
    return expected;
  }

  Expected element(Index e) const {
    const Wide value = results_[e];
    const bool overflows = largest_value_ * std::max<Wide>(total_, 2) > accumulator_.largest / 4;
    if (overflows) return Expected::anything(static_cast<double>(value));
    if (is_unbounded()) return any_mean(e);
    if (!std::isfinite(value)) {
      // A kernel may skip a key whose weight is lost in the total.
      const auto counts = [&](std::size_t j) {
        return weights_[j].share > 0x1p-20 && !std::isfinite(values_[scores_.live[j].key][e]);
      };
      const bool is_certain = std::ranges::any_of(std::views::iota(std::size_t{0}, weights_.size()), counts);
      if (!is_certain) return Expected::anything(static_cast<double>(value));
      Expected expected = Expected::exactly(static_cast<double>(value));
      expected.may_be_plus_infinity |= std::isnan(value) && underflows_[e] != 0;
      expected.may_be_minus_infinity |= std::isnan(value) && underflows_[e] != 0;
      return expected;
    }
    const Wide step = rules_.step_roundoff(dtype_);
    const Wide rounded = weight_roundoff_ + 2 * step + 4 * accumulator_.u;
    const Both<Wide> mixed =
        is_uniform_
            ? uniform_error(e)
            : Both<Wide>{
                  sound_shifts_[e] / (1 - total_error_.sound) + (rounded + growth_.sound) * magnitudes_[e],
                  tight_shifts_[e] / (1 - total_error_.tight) + (rounded + growth_.tight) * magnitudes_[e]};
    // A subnormal weight may be rounded both before and after it is normalised.
    const Wide lost =
        (step > 0 ? 3 : 1) * underflows_[e] + static_cast<Wide>(weights_.size()) * accumulator_.underflow;
    Expected expected = Expected::around(value, mixed.sound + growth_.sound * std::abs(value) + lost,
                                         mixed.tight + growth_.tight * std::abs(value) + lost);
    // Scores in a half type err by so much that a symmetric bound would also admit a wrong scale.
    if (step > 0 && !is_uniform_ && total_error_.sound > 0.05) {
      const Wide roundoff = rounded + 2 * growth_.sound;
      const auto low = static_cast<double>(farthest(e, -1, roundoff) - lost);
      const auto high = static_cast<double>(farthest(e, 1, roundoff) + lost);
      for (Range* range : {&expected.sound, &expected.tight})
        *range = {std::max(range->low, low), std::min(range->high, high)};
    }
    return expected;
  }

  const Call& call_;
  AttentionShape of_;
  DType dtype_;
  Rules rules_;
  Accumulator accumulator_;
  Wide weight_roundoff_ = 0;
  Wide least_weight_;  ///< What one weight can lose near zero.
  Scores<Wide> scores_;

  // Of the selected head.
  std::vector<std::vector<double>> values_;
  std::vector<bool> is_channel_finite_;
  double largest_value_ = 0;

  // Of the selected query.
  std::vector<Weight> weights_;
  Wide top_ = 0;
  Wide total_ = 0;
  Both<Wide> total_error_{};
  Both<Wide> growth_{};
  bool is_uniform_ = false;  ///< Every score is exactly zero in any arithmetic.
  std::vector<Wide> results_;
  std::vector<Wide> magnitudes_;
  std::vector<Wide> sound_shifts_;
  std::vector<Wide> tight_shifts_;
  std::vector<Wide> underflows_;
};

}  // namespace

void evaluate_attention(const Call& call, Rules rules, Sink sink, Part part, std::size_t output) {
  in_wide_type(call.dtype(),
               [&]<class Wide>(Wide) { Attention<Wide>(call, rules).evaluate(sink, part, output); });
}

}  // namespace stridecheck::reference
