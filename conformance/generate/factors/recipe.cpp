#include "stridecheck/conformance/generate/factors/recipe.hpp"

#include <cmath>

#include "stridecheck/conformance/generate/cost.hpp"
#include "stridecheck/conformance/generate/scenario.hpp"

namespace stridecheck::conformance {
namespace {

constexpr int tries_for_sizes = 4;

class CaseMaker {
 public:
  CaseMaker(const FactorSpace& space, const Recipe& recipe)
      : space_(space),
        factors_(space.factors),
        rules_(outline_rules(factors_.op)),
        recipe_(recipe),
        levels_(recipe.levels),
        size_{recipe.size.low, recipe.size.high},
        random_(recipe.key) {
    if (const int total = levels_[Factors::total]; total > 0 && total != Factors::empty) {
      size_ = {1.01 * total_thresholds[total - 1], 1.4 * total_thresholds[total - 1]};
    }
  }

  std::optional<Case> make() {
    draw_open_levels();
    const std::optional<Sides> sides = recipe_.sides ? recipe_.sides : draw_sides();
    if (!sides) return std::nullopt;
    DraftOptions options{.every_input = true};
    for_each_level([&](const Factor& factor, int level) {
      if (factor.steer) factor.steer(options, level, random_);
    });
    if (space_.domain != nullptr) space_.domain->steer(options, random_);
    const int rank = levels_[Factors::rank] + 1 + (levels_[Factors::rank] == 4 && random_.one_in(4) ? 1 : 0);
    // A backend's conditions may have left no form.
    const int form = std::max<int>(levels_[Factors::form], 0);
    Case steps{rules_.draw(factors_.op, factors_.typing, {rank, form, *sides}, options, random_)};
    apply(steps, 0, factors_.first_layout);
    if (!fit(steps.back())) return std::nullopt;
    prefer_checksums(steps);
    apply(steps, factors_.first_layout, levels_.size());
    const Guard guard = random_.one_in(6) ? Guard::start : Guard::end;
    for (Step& step : steps) {
      step.guard = guard;
      keep_valid(step);
      if (space_.domain != nullptr) space_.domain->straighten(step);
    }
    if (space_.domain != nullptr && space_.domain->broken_by(steps) != nullptr) return std::nullopt;
    return steps;
  }

 private:
  template <class Work>
  void for_each_level(Work work, int first = 0, int last = std::numeric_limits<int>::max()) {
    for (int i = first; i < std::min(last, levels_.size()); ++i) {
      if (levels_[i] != no_level) work(factors_.all[i], levels_[i]);
    }
  }

  void apply(Case& steps, int first, int last) {
    for_each_level(
        [&](const Factor& factor, int level) {
          if (factor.apply) factor.apply(steps, level, random_);
        },
        first, last);
  }

  bool fit(Step& step) const {
    std::optional<Step> valid = refitted(std::move(step));
    if (valid && space_.domain != nullptr) valid = space_.domain->cut_to_size(std::move(*valid));
    if (valid && space_.domain != nullptr) valid = space_.domain->moved_inside(std::move(*valid));
    // Without its operands of the second dtype, a call is for another kernel.
    if (!valid || (factors_.typing.is_mixed() && valid->typing() != factors_.typing)) return false;
    step = std::move(*valid);
    return true;
  }

  /// A large product is judged in one pass if its sums are exact.
  void prefer_checksums(Case& steps) const {
    if (!multiplies(factors_.op) || recipe_.levels[factors_.data] != no_level) return;
    Case exact = steps;
    exact.back().data = Data::probe;
    if (cost_of(exact) < 0.6 * cost_of(steps)) steps = std::move(exact);
  }

  std::int16_t draw_level(int factor, bool evenly) {
    const std::vector<Level>& levels = factors_.all[factor].levels;
    std::int16_t chosen = no_level;
    Index total = 0;
    for (int level = 0; level < std::ssize(levels); ++level) {
      if (!space_.is_possible[factors_.id(factor, level)]) continue;
      // Conditions may leave only levels that no model has.
      const Index weight = evenly ? 1 : 1 + Index{10'000} * levels[level].weight;
      const bool wins = recipe_.style == Style::plain && !evenly ? weight > total
                                                                 : random_.between(1, total + weight) > total;
      total = recipe_.style == Style::plain && !evenly ? std::max(total, weight) : total + weight;
      if (wins) chosen = static_cast<std::int16_t>(level);
    }
    return chosen;
  }

  void draw_open_levels() {
    // A model keeps its tensors in one format.
    const bool are_alike = random_.one_in(4);
    for (int i = 0; i < levels_.size(); ++i) {
      const bool is_size =
          i >= Factors::total && i < Factors::size_of(factors_.side_count) && (i - Factors::total) % 2 == 1;
      if (levels_[i] != no_level || is_size || i == Factors::total) continue;
      const bool follows =
          are_alike && i > factors_.first_layout && i < factors_.first_layout + factors_.layout_count;
      levels_[i] = follows ? levels_[factors_.first_layout]
                           : draw_level(i, recipe_.style == Style::any && random_.one_in(3));
    }
  }

  double log_uniform(double low, double high) {
    return low * std::exp2(std::log2(high / low) * random_.fraction());
  }

  Index nearest_extent(int side, double wanted) {
    const int level = levels_[Factors::size_of(side)];
    // A side that is only in the way must not vanish, or the others would merge.
    const Ends<Index> range =
        level != no_level ? size_ranges[level] : Ends<Index>{2, size_ranges.back().high};
    const auto extent = static_cast<Index>(
        std::clamp(wanted, static_cast<double>(range.low), static_cast<double>(range.high)));
    const int remainder = levels_[Factors::remainder_of(side)];
    const bool is_needed = recipe_.levels[Factors::remainder_of(side)] != no_level;
    if (remainder == no_level || extent == 1) return extent;
    const Index least = is_needed ? std::array<Index, 5>{8, 192, 24, 2, 3}[remainder] : 1;
    return with_remainder(std::clamp(least, extent, std::max(extent, range.high)), remainder, range, random_);
  }

  double distance(const Sides& sides) const {
    const double size = std::max(rules_.size(factors_.op, sides), 1.0);
    return std::max({size / size_.high, size_.low / size, 1.0});
  }

  Sides draw_some_sides() {
    Sides sides;
    InlineVector<int, 6> order;
    for (int side = 0; side < factors_.side_count; ++side) {
      const bool is_open = levels_[Factors::size_of(side)] == no_level;
      const int level = is_open ? draw_level(Factors::size_of(side), true) : levels_[Factors::size_of(side)];
      const auto [low, high] = size_ranges[std::max(level, 0)];
      const bool is_one = high == 1 && recipe_.levels[Factors::remainder_of(side)] == no_level;
      const bool has_no_axis = is_open && side == 0 && factors_.side_count > 1 &&
                               recipe_.levels[Factors::rank] != no_level &&
                               levels_[Factors::rank] < factors_.side_count / 2;
      sides.push_back(is_one || has_no_axis
                          ? 1
                          : nearest_extent(side, log_uniform(static_cast<double>(low),
                                                             static_cast<double>(std::min(high, 8 * low)))));
      if (sides.back() > 1) order.push_back(side);
    }
    // Each in turn takes its share of what the size is off by.
    random_.shuffle(order);
    for (int turn = 0; turn < 2 * order.size() && distance(sides) > 1; ++turn) {
      const double ratio =
          log_uniform(size_.low, size_.high) / std::max(rules_.size(factors_.op, sides), 1.0);
      const int side = order[turn % order.size()];
      const double share = turn + 1 < order.size() ? random_.fraction() : 1;
      sides[side] = nearest_extent(side, static_cast<double>(sides[side]) * std::pow(ratio, share));
    }
    return sides;
  }

  std::optional<Sides> draw_sides() {
    Sides best = draw_some_sides();
    for (int tries = 1; tries < tries_for_sizes && distance(best) > 1; ++tries) {
      if (const Sides other = draw_some_sides(); distance(other) < distance(best)) best = other;
    }
    if (rules_.size(factors_.op, best) > recipe_.most_size) return std::nullopt;
    if (levels_[Factors::total] == Factors::empty && !best.empty()) best[random_.below(best.size())] = 0;
    return best;
  }

  const FactorSpace& space_;
  const Factors& factors_;
  const OutlineRules& rules_;
  const Recipe& recipe_;
  Levels levels_;
  Ends<double> size_;
  Random random_;
};

}  // namespace

std::optional<Case> make_case(const FactorSpace& space, const Recipe& recipe) {
  return CaseMaker(space, recipe).make();
}

}  // namespace stridecheck::conformance
