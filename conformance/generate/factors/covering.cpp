#include "stridecheck/conformance/generate/factors/covering.hpp"

#include "stridecheck/conformance/generate/cost.hpp"

namespace stridecheck::conformance {
namespace {

/// A level or a pair that so many recipes do not give is taken to be impossible.
constexpr int tries_for_level = 60;
constexpr int tries_for_pair = 160;
/// Solving for symbols makes each try slower.
constexpr int tries_for_pair_of_pattern = 32;
/// Of those tries, the ones that depend on the seed. So each seed finds all that the others find.
constexpr int seeded_tries = 8;
constexpr int candidates_for_pair = 3;
constexpr int candidates_for_heavy_pair = 40;
/// Choosing among more would drive out the plain levels that fast paths need.
constexpr int candidates_for_triples = 3;

/// In the units of cost_of, for the heavy cases of one round. Those that pairs need come on top of the
/// second.
constexpr double heavy_budget = 8.5;
constexpr double least_model_budget = 3.5;

}  // namespace

Covering::Covering(const Op& op, Typing typing, const Domain* domain, std::uint64_t key)
    : space_{{op, typing, domain == nullptr || domain->runs_in_place}, domain},
      factors_(space_.factors),
      random_(key),
      round_size_(std::clamp<Index>(Index{factors_.id_count()} * factors_.id_count() / 10, 900, 2000)),
      // With more sides there are more pairs of large ones.
      most_size_(has_empirical_bound(op) || factors_.side_count > 2 ? 1.5e6F : 9e6F),
      coverage_(factors_),
      among_large_(factors_),
      among_largest_(factors_) {}

std::optional<Covering::Candidate> Covering::candidate_of(const Recipe& recipe) const {
  const std::optional<Case> steps = make_case(space_, recipe);
  if (!steps) return std::nullopt;
  // A backend's conditions may have rounded every side up.
  if (space_.domain != nullptr &&
      outline_rules(factors_.op).size(factors_.op, outline_of(steps->back()).sides) > 2 * recipe.most_size) {
    return std::nullopt;
  }
  return Candidate{recipe, factors_.measure(*steps), cost_of(*steps)};
}

bool Covering::has(const Candidate& candidate, int id) const {
  return candidate.levels[factors_.factor_of(id)] == factors_.level_of(id);
}

void Covering::fix(Recipe& recipe, int id) const {
  recipe.levels[factors_.factor_of(id)] = static_cast<std::int16_t>(factors_.level_of(id));
}

void Covering::keep(const Candidate& candidate, bool is_for_pairs) {
  coverage_.add(candidate.levels);
  (candidate.cost > light_cost ? heavy_entries_ : entries_).push_back({candidate.recipe, is_for_pairs});
}

/// In the second sweep, the other levels are among those that the first has found.
void Covering::find_possible_levels() {
  witnesses_.resize(static_cast<std::size_t>(factors_.id_count()));
  for (std::uint64_t sweep = 0; sweep < 2; ++sweep) {
    for (int id = 0; id < factors_.id_count(); ++id) {
      // By then every rank and form has been tried.
      if (id == factors_.id(Factors::size_of(0), 0) && std::ranges::all_of(witnesses_, &Levels::empty)) break;
      for (std::uint64_t tries = 0; tries < tries_for_level / 2 && witnesses_[id].empty(); ++tries) {
        Recipe recipe{factors_.open(), hash(hash(sweep, id), tries), Style::any, {256, 4096}, most_size_};
        fix(recipe, id);
        const std::optional<Candidate> found = candidate_of(recipe);
        for (int factor = 0; found && factor < found->levels.size(); ++factor) {
          if (found->levels[factor] == no_level) continue;
          const int own = factors_.id(factor, found->levels[factor]);
          const bool tells = found->levels[Factors::total] != Factors::empty || factor == Factors::total;
          if (witnesses_[own].empty() && tells) witnesses_[own] = found->levels;
        }
      }
    }
    const bool has_any = !std::ranges::all_of(witnesses_, &Levels::empty);
    for (int id = 0; id < factors_.id_count(); ++id)
      space_.is_possible[id] = !witnesses_[id].empty() || (sweep == 0 && !has_any);
  }
  for (int b = 0; b < factors_.id_count(); ++b) {
    for (int a = 0; factors_.factor_of(a) < factors_.factor_of(b); ++a) {
      if (space_.is_possible[a] && space_.is_possible[b]) open_pairs_.emplace_back(a, b);
    }
  }
  random_.shuffle(open_pairs_);
}

/// The best of a few small cases that have it.
std::optional<Covering::Candidate> Covering::witness_of(Pair pair) {
  std::optional<Candidate> best;
  const auto worth = [&](const Candidate& candidate) {
    return static_cast<double>(coverage_.new_pairs(candidate.levels)) /
           std::max(candidate.cost, light_cost / 4);
  };
  const int most_tries =
      factors_.op.signature->pattern != nullptr ? tries_for_pair_of_pattern : tries_for_pair;
  for (int tries = 0, found = 0;
       found < (tries < seeded_tries ? candidates_for_pair : 1) && tries < most_tries; ++tries) {
    Random random(tries < seeded_tries ? random_.next() : hash(hash(pair.first, pair.second), tries));
    Recipe recipe{factors_.open(), random.next(), Style::any, {24, 400}, most_size_};
    // A level may need others, as channels-last does a rank of 4. Its witness has them.
    for (const int id : {pair.first, pair.second}) {
      for (int factor = 0; tries > 2 && factor < factors_.first_layout; ++factor) {
        if (factor != Factors::total && random.one_in(factor <= Factors::form ? 2 : 5))
          recipe.levels[factor] = witnesses_[id][factor];
      }
    }
    if (tries > seeded_tries && random.one_in(2)) recipe.style = Style::plain;
    // Some layouts take many axes that are longer than 1.
    if (tries > seeded_tries && random.one_in(2)) {
      recipe.size = {1024, 4e4F};
      recipe.levels[Factors::rank] = static_cast<std::int16_t>(random.between(2, 4));
    }
    fix(recipe, pair.first);
    fix(recipe, pair.second);
    const std::optional<Candidate> candidate = candidate_of(recipe);
    if (!candidate || !has(*candidate, pair.first) || !has(*candidate, pair.second)) continue;
    if (candidate->levels[Factors::total] == Factors::empty &&
        recipe.levels[Factors::total] != Factors::empty)
      continue;
    ++found;
    if (!best || worth(*candidate) > worth(*best)) best = candidate;
  }
  return best;
}

void Covering::cover_next_pair() {
  const Pair pair = open_pairs_.back();
  open_pairs_.pop_back();
  if (coverage_.has(pair.first, pair.second)) return;
  const std::optional<Candidate> witness = witness_of(pair);
  if (witness && witness->cost > light_cost) heavy_pairs_.emplace_back(pair, *witness);
  if (witness && witness->cost <= light_cost) keep(*witness, true);
}

/// Each of these is costly, so it takes on as many other open pairs as it can.
void Covering::cover_heavy_pairs() {
  std::ranges::stable_sort(heavy_pairs_, std::greater{}, [](const auto& entry) { return entry.second.cost; });
  for (auto [pair, best] : heavy_pairs_) {
    if (coverage_.has(pair.first, pair.second)) continue;
    const auto worth = [&](const Candidate& candidate) {
      return static_cast<double>(coverage_.new_pairs(candidate.levels)) / candidate.cost;
    };
    const double most_cost = 1.3 * best.cost;
    for (int tries = 0; tries < candidates_for_heavy_pair; ++tries) {
      // One step from the best so far.
      Recipe recipe = best.recipe;
      recipe.key = random_.next();
      recipe.levels = best.levels;
      for (int changes = random_.below(3); changes >= 0; --changes) {
        const Pair other = heavy_pairs_[random_.below(std::ssize(heavy_pairs_))].first;
        for (int steps = 0, id = random_.below(factors_.id_count()); steps < factors_.id_count();
             ++steps, id = (id + 1) % factors_.id_count()) {
          const int anchor =
              has(best, other.first) ? other.first : (steps % 2 == 0 ? pair.first : pair.second);
          if (!space_.is_possible[id] || factors_.factor_of(id) == factors_.factor_of(anchor) ||
              coverage_.has(std::min(id, anchor), std::max(id, anchor))) {
            continue;
          }
          fix(recipe, id);
          break;
        }
      }
      fix(recipe, pair.first);
      fix(recipe, pair.second);
      const std::optional<Candidate> candidate = candidate_of(recipe);
      if (candidate && has(*candidate, pair.first) && has(*candidate, pair.second) &&
          candidate->levels[Factors::total] != Factors::empty && candidate->cost <= most_cost &&
          worth(*candidate) > worth(best)) {
        best = *candidate;
      }
    }
    keep(best, true);
  }
  heavy_pairs_.clear();
}

/// Fixes three levels that have met in pairs, but not all together.
void Covering::aim_at_triple(Recipe& recipe) {
  for (int tries = 0; tries < 200; ++tries) {
    std::array<int, 3> ids{};
    for (int& id : ids) id = random_.below(factors_.id_count());
    std::ranges::sort(ids);
    const auto [a, b, c] = ids;
    if (a == b || b == c || !coverage_.has(a, b) || !coverage_.has(a, c) || !coverage_.has(b, c) ||
        coverage_.has(a, b, c))
      continue;
    const auto suits = [&](int id) {
      const int factor = factors_.factor_of(id);
      const bool is_usual = factors_.all[factor].levels[factors_.level_of(id)].weight > 0;
      return (factor != Factors::total || !is_usual) && (is_usual || recipe.style == Style::any);
    };
    if (!std::ranges::all_of(ids, suits)) continue;
    for (const int id : ids) fix(recipe, id);
    return;
  }
}

/// Until there are this many more, or they cost this much.
void Covering::add_cases(Style style, Ends<float> size, Index count, double cost, Coverage& coverage) {
  double spent = 0;
  for (Index misses = 0; count > 0 && spent < cost && misses < 50;) {
    std::optional<Candidate> best;
    const auto worth = [&](const Candidate& candidate) {
      return static_cast<double>(1 + coverage.new_triples(candidate.levels)) / std::sqrt(candidate.cost);
    };
    for (int tries = 0; tries < candidates_for_triples; ++tries) {
      Recipe recipe{factors_.open(), random_.next(), style, size, 1.5F * size.high};
      if (size.low < total_thresholds.back() && tries > 0) aim_at_triple(recipe);
      const std::optional<Candidate> candidate = candidate_of(recipe);
      if (candidate && candidate->cost < cost / 2 && (!best || worth(*candidate) > worth(*best)))
        best = candidate;
    }
    misses = best ? 0 : misses + 1;
    if (!best) continue;
    coverage.add(best->levels);
    keep(*best, false);
    spent += best->cost;
    --count;
  }
}

/// Cases past 2^24 elements, where a float no longer counts and a GPU's grid of 65,535 blocks runs out.
void Covering::add_largest() {
  if (has_empirical_bound(factors_.op)) return;
  Recipe recipe{factors_.open(), random_.next(), rounds_ == 0 ? Style::plain : Style::model, {}, INFINITY};
  if (const auto largest = outline_rules(factors_.op).largest) {
    for (const Sides& sides : largest(random_)) {
      recipe.sides = sides;
      recipe.key = random_.next();
      if (const std::optional<Candidate> found = candidate_of(recipe)) keep(*found, true);
    }
    return;
  }
  // A layer of a model of a few billion parameters, on a prompt of a few thousand tokens.
  Sides& sides = recipe.sides.emplace(Sides::filled(factors_.side_count, 2048));
  if (sides.size() > 2) sides[0] = 1;
  sides.back() = random_.pick<Index>({10'240, 11'008, 12'288});
  if (const std::optional<Candidate> wide = candidate_of(recipe)) keep(*wide, true);
  if (factors_.op.family() == Family::product) {
    // Its other projection. With few terms and full mantissas, it shows a fast path that rounds its factors.
    Recipe up = recipe;
    up.sides = {1, 1024, sides.back(), random_.pick<Index>({512, 768})};
    up.levels[factors_.data] = 0;
    if (const std::optional<Candidate> shallow = candidate_of(up)) keep(*shallow, false);
  }
  // Millions of short rows, as pixels are. Without broadcasting, an elementwise op would merge them.
  sides = Sides::filled(sides.size(), 1);
  sides[sides.size() / 4] = (Index{1} << 23) + random_.between(1, 999);
  sides.back() = 3;
  recipe.key = random_.next();
  if (is_elementwise(factors_.op) && !factors_.all[Factors::form].levels.empty())
    recipe.levels[Factors::form] = 1;
  if (const std::optional<Candidate> tall = candidate_of(recipe)) keep(*tall, false);
  if (rounds_ > 0) add_cases(Style::model, {1.7e7F, 2e7F}, 12, heavy_budget, among_largest_);
}

void Covering::finish_round() {
  const Index last = (rounds_ + 1) * round_size_;
  const auto room = [&] { return last - std::ssize(entries_) - std::ssize(heavy_entries_); };
  // What the pairs will cost is known only once the other heavy cases have taken some of them.
  const double budget = rounds_ == 0 ? least_model_budget : heavy_budget;
  add_largest();
  add_cases(Style::model, {4.2e6F, 6e6F}, 40, 0.5 * budget, among_large_);
  add_cases(Style::model, {1.06e6F, 1.5e6F}, 100, 0.4 * budget, coverage_);
  add_cases(Style::model, {7e4F, 3e5F}, 100, 0.1 * budget + 0.3, coverage_);
  cover_heavy_pairs();
  add_cases(Style::model, {4096, 4e4F}, room() / 4, 1, coverage_);
  add_cases(Style::model, {64, 4096}, room() / 2, INFINITY, coverage_);
  add_cases(Style::any, {16, 4096}, room(), INFINITY, coverage_);
  // Conditions may admit only large cases.
  if (room() > 0) add_cases(Style::any, {4096, 4e5F}, room(), heavy_budget, coverage_);
  entries_.resize(
      static_cast<std::size_t>(std::max(std::ssize(entries_), last - std::ssize(heavy_entries_))));
  std::ranges::move(heavy_entries_, std::back_inserter(entries_));
  heavy_entries_.clear();
  // The triples that are left by then are nearly all impossible. Another array meets other quadruples.
  if (++rounds_ % 32 == 0) coverage_.forget_triples();
}

std::optional<Covering::Entry> Covering::at(Index index) {
  if (witnesses_.empty()) find_possible_levels();
  while (index >= std::ssize(entries_)) open_pairs_.empty() ? finish_round() : cover_next_pair();
  const Entry& entry = entries_[index];
  return entry.recipe.levels.empty() ? std::nullopt : std::optional(entry);
}

}  // namespace stridecheck::conformance
