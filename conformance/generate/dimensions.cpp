#include "stridecheck/conformance/generate/dimensions.hpp"

#include <numeric>

#include "stridecheck/core/custom_op.hpp"
#include "stridecheck/core/validate.hpp"

namespace stridecheck::conformance {
namespace {

/// Each input of a longer list is not worth a dimension of its own.
constexpr std::size_t most_listed = 8;

class Linker {
 public:
  explicit Linker(const Step& step) : step_(step), out_(step.inputs.size()) {}

  std::vector<Dimension> link() {
    const Family family = step_.op->family();
    if (family == Family::custom) {
      custom();
    } else if (family == Family::product) {
      product();
    } else if (is_elementwise(*step_.op)) {
      elementwise();
    } else {
      by_first_input();
    }
    return std::move(all_);
  }

 private:
  int rank(std::size_t operand) const { return step_.operand(operand).shape.size(); }
  void begin(Index extent, std::string name = "") { all_.push_back({std::move(name), extent}); }
  void use(std::size_t operand, int axis) {
    if (axis < 0 || axis >= rank(operand)) return;
    all_.back().uses.push_back(
        {operand, axis, step_.operand(operand).shape[axis] == 1 && all_.back().extent != 1});
  }

  void elementwise() {
    const BoundCall call(step_);
    for (int axis = 0; axis < rank(out_); ++axis) {
      begin(step_.outputs[0].shape[axis]);
      for (std::size_t i = 0; i <= out_; ++i) use(i, axis - first_aligned_axis(*call, rank(i), rank(out_)));
    }
  }

  void by_first_input() {
    const Family family = step_.op->family();
    const Attributes& attributes = step_.attributes;
    for (int axis = 0; axis < rank(0); ++axis) {
      const bool joined = family == Family::cat && axis == from_front(attributes.axis, rank(0));
      for (std::size_t i = 0; i < (joined ? std::min(out_, most_listed) : 1); ++i) {
        begin(step_.inputs[i].shape[axis]);
        use(i, axis);
      }
      if (joined || family == Family::reshape) continue;
      for (std::size_t i = 1; i < out_; ++i) {
        use(i, step_.op->id == OpId::group_norm ? axis - 1 : axis - rank(0) + rank(i));
      }
      int out_axis = axis;
      for (int j = 0; j < attributes.order.size(); ++j) {
        if (from_front(attributes.order[j], rank(0)) == axis) out_axis = j;
      }
      use(out_, out_axis);
    }
  }

  void product() {
    const bool linear = step_.op->id == OpId::linear;
    const int batch_rank = rank(out_) - (rank(0) > 1 ? 1 : 0) - (rank(1) > 1 ? 1 : 0);
    for (int axis = 0; axis < batch_rank; ++axis) {
      begin(step_.outputs[0].shape[axis]);
      for (const std::size_t i : {0, 1}) use(i, axis - batch_rank + rank(i) - 2);
      use(out_, axis);
    }
    if (rank(0) > 1) {
      begin(step_.outputs[0].shape[batch_rank], "m");
      use(0, rank(0) - 2);
      use(out_, batch_rank);
    }
    if (rank(1) > 1) {
      begin(step_.outputs[0].shape.back(), "n");
      for (std::size_t i = 1; i < out_; ++i) use(i, linear ? 0 : rank(1) - 1);
      use(out_, rank(out_) - 1);
    }
    begin(step_.inputs[0].shape.back(), "k");
    use(0, rank(0) - 1);
    use(1, linear ? 1 : std::max(rank(1) - 2, 0));
  }

  void custom() {
    const std::vector<OperandPattern>& patterns = step_.op->custom->operands;
    const Binding binding = step_.op->custom->bind(*BoundCall(step_));
    for (int axis = 0; axis < binding.batch.size(); ++axis) {
      begin(binding.batch[axis]);
      for (std::size_t i = 0; i < patterns.size(); ++i) {
        if (const std::optional<int> position = patterns[i].batch_position) use(i, *position + axis);
      }
    }
    for (const auto& [symbol, extent] : binding.symbols) {
      begin(extent, symbol);
      for (std::size_t i = 0; i < patterns.size(); ++i) {
        for (int t = 0; t < std::ssize(patterns[i].terms); ++t) {
          if (std::ranges::count(patterns[i].terms[t].symbols, symbol) > 0) {
            use(i, patterns[i].axis_of(t, rank(i)));
          }
        }
      }
    }
  }

  const Step& step_;
  std::size_t out_;
  std::vector<Dimension> all_;
};

/// A reshape's target must keep the volume. It keeps as much else as it can, an extent of -1 included.
void refit_target(Step& step) {
  Dims& target = step.attributes.shape;
  const int inferred = static_cast<int>(std::ranges::find(target, -1) - target.begin());
  Index left = volume(step.inputs[0].shape);
  const bool infers = inferred < target.size() && left > 0;
  target = step.outputs[0].shape;
  if (volume(target) != left) {
    if (target.empty()) target.push_back(1);
    for (int axis = target.size() - 1; axis > 0; --axis) {
      target[axis] = std::max<Index>(std::gcd(left, target[axis]), 1);
      left /= target[axis];
    }
    target[0] = left;
  }
  if (infers && !target.empty()) target[std::min(inferred, target.size() - 1)] = -1;
}

/// Drops one axis from a list of axes, and renumbers the others.
Dims renumbered(const Dims& axes, int dropped, int rank) {
  Dims kept;
  for (const Index entry : axes) {
    const int axis = from_front(entry, rank);
    if (axis != dropped) kept.push_back(axis > dropped ? axis - 1 : axis);
  }
  return kept;
}

void renumber_attributes(Step& step, int dropped, int rank) {
  Attributes& attributes = step.attributes;
  if (step.op->family() == Family::binary) {
    if (attributes.axis > dropped) --attributes.axis;
  } else if (step.op->has(attribute::axis)) {
    const int axis = from_front(attributes.axis, rank);
    if (attributes.axis >= 0 ? axis > dropped : axis < dropped) {
      attributes.axis += attributes.axis >= 0 ? -1 : 1;
    }
  }
  attributes.order = renumbered(attributes.order, dropped, rank);
  if (attributes.axes) attributes.axes = renumbered(*attributes.axes, dropped, rank);
  if (!attributes.repeats.empty()) attributes.repeats.erase(dropped);
}

}  // namespace

std::vector<Dimension> dimensions_of(const Step& step) { return Linker(step).link(); }

void change_shape(Operand& operand, const Dims& shape) {
  const Operand old = operand;
  operand.shape = shape;
  if (shape == old.shape) return;
  operand.strides = row_major_strides(shape);
  if (old.strides == row_major_strides(old.shape) || shape.size() != old.shape.size()) return;
  const Dims order = memory_order(old.strides);
  Index old_tight = 1;
  Index tight = 1;
  for (int i = order.size() - 1; i >= 0; --i) {
    const int axis = static_cast<int>(order[i]);
    const Index size = std::abs(old.strides[axis]);
    if (size == 0 || (old.shape[axis] <= 1 && shape[axis] <= 1 && size != old_tight)) {
      operand.strides[axis] = old.strides[axis];
      continue;
    }
    const Index stride = size >= old_tight ? tight + size - old_tight : std::min(size, tight);
    operand.strides[axis] = old.strides[axis] < 0 ? -stride : stride;
    old_tight = size * std::max<Index>(old.shape[axis], 1);
    tight = stride * std::max<Index>(shape[axis], 1);
  }
}

std::optional<Step> refitted(Step step) {
  try {
    if (step.op->family() == Family::reshape) refit_target(step);
    if (step.op->custom == nullptr) {
      Operand& out = step.outputs[0];
      out.dtype = result_dtype(*step.op, step.dtype, step.attributes);
      if (!step.op->signature->broadcasts_to_out) change_shape(out, infer_shape(*BoundCall(step)));
    }
    validate_layouts(*BoundCall(step));
    return step;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::optional<Step> resized(Step step, const Dimension& dimension, Index extent) {
  if (step.op->custom != nullptr && !dimension.name.empty()) {
    Binding binding = step.op->custom->bind(*BoundCall(step));
    binding.symbols[dimension.name] = extent;
    for (std::size_t i = 0; i < step.operand_count(); ++i) {
      change_shape(step.operand(i), step.op->custom->operands[i].shape(binding));
    }
    return refitted(std::move(step));
  }
  for (const Dimension::Use& use : dimension.uses) {
    // Any other output follows from the inputs.
    const bool follows = use.operand >= step.inputs.size() && step.op->custom == nullptr &&
                         !step.op->signature->broadcasts_to_out;
    if (use.repeats || follows) continue;
    Dims shape = step.operand(use.operand).shape;
    shape[use.axis] = extent;
    change_shape(step.operand(use.operand), shape);
  }
  if (step.op->has(attribute::groups)) {
    step.attributes.groups = std::gcd(step.attributes.groups, step.inputs[0].shape[1]);
  }
  return refitted(std::move(step));
}

std::optional<Step> without(Step step, const Dimension& dimension) {
  std::optional<Step> thin = resized(std::move(step), dimension, 1);
  if (!thin || dimension.uses.empty()) return std::nullopt;
  const Dimension::Use& model = is_elementwise(*thin->op) ? dimension.uses.back() : dimension.uses.front();
  renumber_attributes(*thin, model.axis, thin->operand(model.operand).shape.size());
  for (const Dimension::Use& use : dimension.uses) {
    Operand& operand = thin->operand(use.operand);
    if (use.axis >= operand.shape.size()) return std::nullopt;
    operand.shape.erase(use.axis);
    operand.strides.erase(use.axis);
  }
  if (thin->attributes.axes && thin->attributes.axes->empty()) return std::nullopt;
  return refitted(std::move(*thin));
}

}  // namespace stridecheck::conformance
