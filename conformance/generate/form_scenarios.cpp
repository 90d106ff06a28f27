// Each order of axes, set of axes and pattern of broadcasting, which are finer than the levels of a factor.
// Each is crossed with a few kinds of size, and with the layouts that models use.
#include "stridecheck/conformance/generate/layouts.hpp"
#include "stridecheck/conformance/generate/scenario.hpp"
#include "stridecheck/conformance/generate/shapes.hpp"

namespace stridecheck::conformance {
namespace {

enum class Size : std::uint8_t {
  tiny,
  remainders,  ///< The last two axes each have a whole tile and a part of one.
  whole,       ///< The last axis is whole vectors and tiles.
  narrow,      ///< Two to four channels, or columns, beside a long axis.
};
constexpr std::array sizes{Size::tiny, Size::remainders, Size::whole, Size::narrow};

Dims shape_of(int rank, Size size, Random& random) {
  Dims shape = size == Size::tiny && rank <= 3 ? shapes::small(rank, random) : Dims{2, 3, 4, 5, 2};
  shape.truncate(rank);
  random.shuffle(shape);
  if (size == Size::remainders) {
    for (int axis = 0; axis < rank; ++axis) {
      shape[axis] = axis + 2 >= rank ? random.between(33, 45) | 1 : 2 + axis % 2;
    }
  } else if (size == Size::whole) {
    shape.back() = random.pick<Index>({64, 64, 128});
    if (rank == 2) shape[0] = random.between(9, 19);
  } else if (size == Size::narrow) {
    const int channels = rank <= 2 ? random.below(rank) : random.pick({1, rank - 1});
    shape[channels] = random.pick<Index>({3, 3, 2, 4});
    shape[channels == rank - 1 ? std::max(rank - 2, 0) : rank - 1] = random.between(16, 40);
  } else if (rank >= 4) {
    shape[1] = random.pick<Index>({6, 6, 10, 12});
  }
  return shape;
}

/// Gives some axes of the inputs an extent of 1. `pattern` has a digit for each axis that can broadcast:
/// 0 for neither input, then the first, the second, and both.
Step with_broadcast(Step step, int pattern) {
  const bool is_product = step.op->family() == Family::product;
  const std::vector<Dimension> dimensions = dimensions_of(step);
  for (auto dimension = dimensions.rbegin(); dimension != dimensions.rend(); ++dimension, pattern /= 4) {
    // Of a product's sides, all operands must agree.
    if (!dimension->name.empty() && pattern % 4 == 1) step = resized(step, *dimension, 1).value_or(step);
    for (const Dimension::Use& use : dimension->uses) {
      const bool chosen =
          use.operand < std::min<std::size_t>(step.inputs.size(), 2) && (pattern % 4 >> use.operand & 1) != 0;
      if (!chosen || !dimension->name.empty() || (is_product && step.op->id == OpId::linear)) continue;
      Dims shape = step.inputs[use.operand].shape;
      shape[use.axis] = 1;
      change_shape(step.inputs[use.operand], shape);
    }
  }
  return step;
}

/// A bias of [C] is far more usual than one of [1,1,C].
void drop_leading_ones(Step& step) {
  if (step.op->family() == Family::product) return;
  Operand& last = step.inputs.back();
  while (!last.shape.empty() && last.shape[0] == 1) {
    last.shape.erase(0);
    last.strides.erase(0);
  }
}

/// Joins the neighbouring axes that `joints` has a bit for.
void join_axes(Step& step, int joints) {
  Dims target;
  for (const Index extent : step.inputs[0].shape) {
    const bool joins = !target.empty() && (std::exchange(joints, joints / 2) & 1) != 0;
    joins ? void(target.back() *= extent) : target.push_back(extent);
  }
  step.outputs[0] = dense_operand(*step.outputs[0].spec, step.dtype, target);
}

/// The ways to call an op on one rank that kernels tell apart.
int count_forms(const Op& op, DType dtype, int rank) {
  if (op.has(attribute::order)) return std::array{1, 1, 2, 6, 24, 120}[rank];
  if (op.has(attribute::axes)) return (1 << rank) - 1;
  if (op.family() == Family::reshape) return 1 << (rank - 1);
  if (op.has(attribute::to) || op.has(attribute::inner) || op.has(attribute::act))
    return rank == 2 ? variant_count(op, dtype) : 1;
  if (op.id == OpId::group_norm) return 4;
  return op.has(attribute::axis) && op.family() != Family::binary ? rank : 1;
}

struct BroadcastPattern {
  int pattern;
  bool lowers_rank;
};

Step draft_form(Drawing& s, const Dims& shape, int form, std::optional<BroadcastPattern> pattern) {
  const Step plain = s.draft(shape, {.variant = form});
  Step step = plain;
  if (step.op->family() == Family::reshape) join_axes(step, form);
  if (pattern) {
    step = with_broadcast(step, pattern->pattern);
    if (pattern->lowers_rank) drop_leading_ones(step);
  }
  return refitted(step).value_or(plain);
}

/// As the first input lies, so may its output.
void add_forms(Scenarios& scenarios) {
  for (int rank = 2; rank <= 4; ++rank) {
    for (int form = 0; form < count_forms(scenarios.op, scenarios.dtype, rank); ++form) {
      // Kernels drop or merge an axis of extent 1, and must then ignore its stride.
      for (int axis = 0; axis < rank; ++axis) {
        scenarios.add(FaultClass::combination, [=](Drawing& s) {
          Dims shape = shape_of(rank, Size::tiny, s.random);
          shape[axis] = 1;
          Step step = draft_form(s, shape, form, {});
          for (std::size_t i = 0; i < step.operand_count(); ++i)
            layouts::vary_unit_strides(step.operand(i), s.random);
          return Case{step};
        });
      }
      for (const Size size : sizes) {
        for (const layouts::Change change : {layouts::Change{}, layouts::put_channels_last, layouts::pad}) {
          if (change == layouts::pad && size != Size::whole) continue;
          scenarios.add(FaultClass::combination, [=](Drawing& s) {
            Step step = draft_form(s, shape_of(rank, size, s.random), form, {});
            if (change != nullptr) change(step.operand(0), s.random);
            if (change != nullptr && s.random.one_in(2)) change(step.outputs[0], s.random);
            return Case{step};
          });
        }
      }
    }
  }
}

/// A reduction merges neighbouring axes of one kind, and has a path for each number of runs that remain.
void add_axes_of_high_rank(Scenarios& scenarios) {
  for (const int rank : {5, 6}) {
    for (int form = 0; form < count_forms(scenarios.op, scenarios.dtype, rank); ++form) {
      scenarios.add(FaultClass::combination, [=](Drawing& s) {
        Dims shape = Dims::filled(rank, 2);
        for (Index& extent : shape) extent += s.random.below(2);
        return Case{draft_form(s, shape, form, {})};
      });
    }
  }
}

/// A fast path for one memory format asks that of all inputs, and may forget that they can have gaps.
void add_shared_formats(Scenarios& scenarios) {
  for (const layouts::Change format : {layouts::put_channels_last, layouts::swap_last_two}) {
    for (const bool has_gaps : {false, true}) {
      for (int form = 0; form < 4; ++form) {
        scenarios.add(FaultClass::combination, [=](Drawing& s) {
          Step step = draft_form(s, shape_of(4, Size::tiny, s.random), form, {});
          for (Operand& input : step.inputs) {
            format(input, s.random);
            if (has_gaps) layouts::pad(input, s.random);
          }
          if (s.random.one_in(2)) format(step.outputs[0], s.random);
          return Case{step};
        });
      }
    }
  }
}

void add_broadcasts(Scenarios& scenarios) {
  const auto add = [&](int rank, Size size, int pattern, layouts::Change change,
                       std::optional<bool> lowers_rank = {}) {
    scenarios.add(FaultClass::combination, [=](Drawing& s) {
      const Dims shape = shape_of(rank, size, s.random);
      const BroadcastPattern how{pattern, lowers_rank.value_or(s.random.one_in(2))};
      Step step = draft_form(s, shape, s.random.below(100), how);
      if (change != nullptr) change(step.operand(0), s.random);
      if (change != nullptr && s.random.one_in(2)) change(step.outputs[0], s.random);
      return Case{step};
    });
  };
  if (scenarios.op.family() == Family::product) {
    // Digits from the lowest: K, N, M, and then two axes of the batch.
    for (const int sides : {0, 1 << 2, 1 << 4}) {
      for (int batch = 0; batch < 16; ++batch) add(5, Size::tiny, sides + (batch << 6), nullptr);
    }
    return;
  }
  for (int pattern = 1; pattern < 16; ++pattern) {
    for (const Size size : {Size::tiny, Size::remainders, Size::whole}) add(2, size, pattern, nullptr, false);
    if (pattern >> 2 >= static_cast<int>(scenarios.inputs.size())) {
      add(2, Size::remainders, pattern, nullptr, true);
    }
  }
  // The second input keeps any set of four axes: a bias, a scale for each channel, a mask.
  for (int kept = 0; kept < 15; ++kept) {
    int pattern = 0;
    for (int axis = 0; axis < 4; ++axis) {
      pattern |= (kept >> axis & 1) == 0 ? static_cast<int>(scenarios.inputs.size()) << 2 * axis : 0;
    }
    for (const Size size : {Size::tiny, Size::whole}) add(4, size, pattern, nullptr);
    for (const Size size : {Size::tiny, Size::narrow}) add(4, size, pattern, layouts::put_channels_last);
  }
}

/// Every choice of which operands are transposed, with a whole tile and a part of one on every side.
void add_transposed_tiles(Scenarios& scenarios) {
  for (const std::vector<OperandRef>& chosen : scenarios.subsets()) {
    for (const bool square : {false, true}) {
      scenarios.add(FaultClass::combination, [=](Drawing& s) {
        Dims shape = shape_of(2, Size::remainders, s.random);
        if (multiplies(s.op)) shape.push_back(s.random.between(33, 45) | 1);
        if (square) shape = Dims::filled(shape.size(), shape[0]);
        Step step = s.draft_whole(shape);
        for (const OperandRef ref : chosen) layouts::swap_last_two(ref.in(step), s.random);
        return Case{step};
      });
    }
  }
}

/// Kernels are specialised for the widths of models, and split work once both sides are large.
void add_larger_sizes(Scenarios& scenarios) {
  for (Index power = 16; power <= 2048; power *= 2) {
    for (const Index width : {4 * power, 3 * power, 5 * power}) {
      scenarios.add(FaultClass::combination, [=](Drawing& s) {
        return Case{s.draft_whole({width <= 256 ? s.random.between(9, 19) | 1 : 2, width},
                                  {.variant = s.op.has(attribute::inner) ? std::optional<int>{} : 1})};
      });
    }
  }
  for (int turn = 0; turn < 4; ++turn) {
    scenarios.add(FaultClass::combination, [=](Drawing& s) {
      Dims shape{s.random.between(1025, 1100), s.random.between(33, 40)};
      if (turn >= 2) std::ranges::reverse(shape);
      return Case{s.draft(shape, {.variant = turn % 2})};
    });
  }
  // More than 65,535 tiles of 32 along one side. It is costly, and has little to do with the dtype.
  for (int axis = 0; axis < 2 && scenarios.dtype == DType::f32 && !multiplies(scenarios.op) &&
                     !has_empirical_bound(scenarios.op);
       ++axis) {
    scenarios.add(FaultClass::combination, [=](Drawing& s) {
      Dims shape{1, 1};
      shape[axis] = 65'535 * 32 + s.random.between(1, 64);
      return Case{s.draft(shape, {.variant = 1})};
    });
  }
}

}  // namespace

void add_form_scenarios(Scenarios& scenarios) {
  add_forms(scenarios);
  if (scenarios.op.has(attribute::axes)) add_axes_of_high_rank(scenarios);
  if (scenarios.inputs.size() > 1) add_shared_formats(scenarios);
  if (broadcasts(scenarios.op) || scenarios.op.family() == Family::product) add_broadcasts(scenarios);
  add_transposed_tiles(scenarios);
  add_larger_sizes(scenarios);
}

}  // namespace stridecheck::conformance
