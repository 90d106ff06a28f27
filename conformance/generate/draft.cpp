#include "stridecheck/conformance/generate/draft.hpp"

#include "stridecheck/conformance/generate/accumulating_drafts.hpp"
#include "stridecheck/conformance/generate/custom_draft.hpp"
#include "stridecheck/conformance/generate/shapes.hpp"

namespace stridecheck::conformance {
namespace {

std::vector<OpId> ops_of(Family family, DType dtype) {
  std::vector<OpId> ids;
  for (const Op& op : op_table) {
    if (op.family() == family && op.takes(dtype)) ids.push_back(op.id);
  }
  return ids;
}

std::vector<OpId> inner_ops(const Op& op, DType dtype) {
  return ops_of(op.signature->inputs.size() == 1 ? Family::unary : Family::binary, dtype);
}

class Drafter {
 public:
  Drafter(const Op& op, DType dtype, const Dims& shape, const Wishes& wishes, Random& random)
      : shape_(shape), wishes_(wishes), random_(random) {
    step_.op = &op;
    step_.dtype = dtype;
    step_.attributes = default_attributes(op);
    step_.seed = static_cast<std::uint64_t>(random.between(1, 999'999));
    const bool computes = op.flops > 0 || op.family() == Family::cast;
    step_.data = computes ? random.pick({Data::normal, Data::normal, Data::positive, Data::ramp})
                          : random.pick({Data::normal, Data::bits});
  }

  Step make() {
    const Op& op = *step_.op;
    switch (op.family()) {
      case Family::custom: draft_custom(step_, shape_, wishes_, random_); return std::move(step_);
      case Family::binary: binary(); break;
      case Family::permute: permute(); break;
      case Family::reshape: reshape(); break;
      case Family::tile: tile(); break;
      case Family::cat: cat(); break;
      default:
        if (accumulates(op)) {
          draft_accumulating(step_, shape_, wishes_, random_);
        } else {
          elementwise();
        }
    }
    if (op.signature->broadcasts_to_out) {
      step_.outputs.push_back(dense_operand("out", step_.dtype, shape_));
    } else {
      add_dense_output(step_);
    }
    return std::move(step_);
  }

 private:
  int variant(Index count) {
    return wishes_.variant ? static_cast<int>(*wishes_.variant % count) : random_.below(count);
  }

  void require_an_axis() {
    if (shape_.empty()) shape_.push_back(1);
  }

  Dims with_some_ones(Dims shape) {
    for (Index& extent : shape) extent = random_.one_in(3) ? 1 : extent;
    return shape;
  }

  Dims broadcast_source() {
    const Dims shape = with_some_ones(shape_);
    const int dropped = random_.one_in(2) ? random_.below(shape.size() + 1) : 0;
    return {shape.begin() + dropped, shape.end()};
  }

  void elementwise() {
    const Op& op = *step_.op;
    Attributes& attributes = step_.attributes;
    for (const InputSpec& input : op.signature->inputs) {
      add_input(step_, input.name,
                wishes_.broadcast && op.signature->broadcasts_to_out ? broadcast_source() : shape_);
    }
    if (op.has(attribute::value)) {
      attributes.value = is_float(step_.dtype) ? Scalar(random_.pick({3.0, -7.0, 0.1, 1.7, 8.0}))
                                               : Scalar(random_.pick({3, -7, 8, 100}));
    }
    if (op.has(attribute::to)) attributes.to = all_dtypes[variant(all_dtypes.size())];
    if (op.has(attribute::inner)) {
      const std::vector<OpId> outers = ops_of(Family::binary, step_.dtype);
      const std::vector<OpId> inners = inner_ops(op, step_.dtype);
      const auto pair = static_cast<std::size_t>(variant(variant_count(op, step_.dtype)));
      attributes.outer = outers[pair % outers.size()];
      attributes.inner = inners[pair / outers.size()];
    }
  }

  void binary() {
    Dims full = shape_;
    Dims part = shape_;
    const int rank = shape_.size();
    if (wishes_.broadcast && rank > 0) {
      const int first = random_.below(rank + 1);
      const int last = random_.one_in(2) ? rank : first + random_.below(rank - first + 1);
      part = with_some_ones({shape_.begin() + first, shape_.begin() + last});
      for (int axis = 0; axis < part.size(); ++axis) {
        if (part[axis] != 1 && random_.one_in(4)) full[first + axis] = 1;
      }
      if (last < rank || random_.one_in(3)) step_.attributes.axis = first;
      // An overhang of 1s is allowed, as long as the operand stays the one of lower rank.
      if (step_.attributes.axis > 1 && last == rank && random_.one_in(3)) part.push_back(1);
      if (random_.one_in(2)) std::swap(full, part);
    }
    add_input(step_, "a", full);
    add_input(step_, "b", part);
  }

  void permute() {
    add_input(step_, "x", shape_);
    Dims& order = step_.attributes.order;
    for (int axis = 0; axis < shape_.size(); ++axis) order.push_back(axis);
    if (wishes_.variant) {
      for (int i = variant(720); i > 0; --i) std::next_permutation(order.begin(), order.end());
    } else {
      random_.shuffle(order);
      if (std::ranges::is_sorted(order)) random_.shuffle(order);
    }
    for (Index& axis : order) axis = spelled(axis, shape_.size(), random_);
  }

  void reshape() {
    add_input(step_, "x", shape_);
    Dims& target = step_.attributes.shape;
    target = shapes::refactored(shape_, random_);
    if (volume(target) > 0 && !target.empty() && random_.one_in(3)) target[random_.below(target.size())] = -1;
  }

  void tile() {
    add_input(step_, "x", shape_);
    Dims& repeats = step_.attributes.repeats;
    repeats = Dims::filled(shape_.size(), 1);
    const Index most = std::max<Index>(2 * volume(shape_), 12'000);
    for (int turn = 0; turn < shape_.size() + 1 && !shape_.empty(); ++turn) {
      const int axis = random_.below(shape_.size());
      const Index factor = random_.between(2, 3);
      if (volume(shape_) * volume(repeats) * factor <= most && repeats[axis] < 4) repeats[axis] *= factor;
    }
  }

  /// The pieces add up to the shape, unless so many are wished for that each needs its own extent.
  void cat() {
    require_an_axis();
    const int axis = variant(shape_.size());
    step_.attributes.axis = spelled(axis, shape_.size(), random_);
    const Index unit = shape_[axis] % (2 * wishes_.tile) == 0 ? wishes_.tile : 1;
    Index left = shape_[axis] / unit;
    const Index count =
        wishes_.inputs ? *wishes_.inputs : std::min(random_.between(2, 4), std::max<Index>(left, 1));
    for (Index i = count; i > 0; --i) {
      Dims piece = shape_;
      if (count > shape_[axis] && wishes_.inputs) {
        piece[axis] = random_.between(1, 2);
      } else {
        piece[axis] = i == 1 ? left : random_.between(1, left - (i - 1));
      }
      left -= piece[axis];
      piece[axis] *= unit;
      add_input(step_, "xs", piece);
    }
  }

  Dims shape_;
  const Wishes& wishes_;
  Random& random_;
  Step step_;
};

}  // namespace

int variant_count(const Op& op, DType dtype) {
  if (op.has(attribute::to)) return all_dtypes.size();
  if (op.has(attribute::inner)) {
    return static_cast<int>(ops_of(Family::binary, dtype).size() * inner_ops(op, dtype).size());
  }
  if (op.has(attribute::order)) return 6;
  if (op.has(attribute::axes)) return 8;
  return is_elementwise(op) || op.custom != nullptr ? 1 : 3;
}

Step draft(const Op& op, DType dtype, const Dims& shape, const Wishes& wishes, Random& random) {
  return Drafter(op, dtype, shape, wishes, random).make();
}

}  // namespace stridecheck::conformance
