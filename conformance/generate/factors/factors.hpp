// The things that a kernel can branch on, each with a few levels: the rank, each side's size and remainder,
// each operand's layout, and so on. A level is read from a case itself, whatever that was generated for.
#pragma once

#include "stridecheck/conformance/generate/outline.hpp"
#include "stridecheck/core/pattern/shape_pattern.hpp"

namespace stridecheck::conformance {

/// The level of each factor. It is `no_level` where a case has none, or a recipe leaves it open.
using Levels = InlineVector<std::int16_t, 48>;
inline constexpr std::int16_t no_level = -1;

struct Factor {
  std::vector<Level> levels;
  std::function<int(const Case&, const Outline&)> measure;
  /// Each of the next two may be empty, and may fail to give the level. This one comes before the draft.
  std::function<void(DraftOptions&, int level, Random&)> steer = {};
  std::function<void(Case&, int level, Random&)> apply = {};
};

/// Those of one op and typing, in the order in which they are applied.
class Factors {
 public:
  // The positions of those that give the outline.
  static constexpr int rank = 0;
  static constexpr int form = 1;
  static constexpr int total = 2;
  static constexpr int size_of(int side) { return 3 + 2 * side; }
  static constexpr int remainder_of(int side) { return 4 + 2 * side; }
  /// The level of `total` for a case with nothing to compute.
  static constexpr int empty = 3;

  /// With `runs_in_place`, any op may be given its input's memory for its output.
  Factors(const Op& for_op, Typing for_typing, bool runs_in_place);

  Levels measure(const Case& steps) const;
  Levels open() const { return Levels::filled(static_cast<int>(all.size()), no_level); }

  /// All the levels of all the factors are numbered in order.
  int id(int factor, int level) const { return first_ids_[factor] + level; }
  int id_count() const { return first_ids_.back(); }
  int factor_of(int id) const {
    return static_cast<int>(std::ranges::upper_bound(first_ids_, id) - first_ids_.begin()) - 1;
  }
  int level_of(int id) const { return id - first_ids_[factor_of(id)]; }
  const std::string& name(int id) const { return all[factor_of(id)].levels[level_of(id)].name; }

  const Op& op;
  Typing typing;
  std::vector<Factor> all;
  int side_count = 0;
  int first_layout = 0;  ///< The position of the first factor that lays an operand out.
  int layout_count = 0;
  int data = 0;  ///< The position of the factor of the data.

 private:
  std::vector<int> first_ids_;
};

void add_size_factors(Factors& factors);
void add_value_factors(Factors& factors);
void add_layout_factors(Factors& factors, bool runs_in_place);

/// What the levels of sizes, remainders and totals stand for.
inline constexpr std::array<Ends<Index>, 8> size_ranges{{{1, 1},
                                                         {2, 7},
                                                         {8, 32},
                                                         {33, 256},
                                                         {257, 1024},
                                                         {1025, 8192},
                                                         {8193, 65'535},
                                                         {65'536, Index{1} << 25}}};
inline constexpr std::array<double, 2> total_thresholds{0x1p16, 0x1p20};
int size_level(Index extent);
int remainder_level(Index extent);
/// The nearest extent of this remainder level in the range, or `extent` itself.
Index with_remainder(Index extent, int level, Ends<Index> range, Random& random);

}  // namespace stridecheck::conformance
