#include "stridecheck/conformance/generate/accumulating_drafts.hpp"

namespace stridecheck::conformance {
namespace {

class AccumulatingDrafter {
 public:
  AccumulatingDrafter(Step& step, const Dims& shape, const Wishes& wishes, Random& random)
      : step_(step), attributes_(step.attributes), shape_(shape), wishes_(wishes), random_(random) {}

  void make() {
    const Op& op = *step_.op;
    if (op.has(attribute::eps)) attributes_.eps = random_.pick({1e-5, 1e-5, 1e-6, 0.1});
    if (op.has(attribute::eps_on) && random_.one_in(3)) attributes_.eps_on = EpsOn::std;
    if (op.family() == Family::reduction) {
      reduction();
    } else if (op.family() == Family::product) {
      product();
    } else if (op.id == OpId::group_norm) {
      group_norm();
    } else {
      along_axis();
    }
  }

 private:
  void add_optional_inputs(const Dims& shape) {
    for (const InputSpec& input : step_.op->signature->inputs) {
      if (input.arity == Arity::optional && (wishes_.every_input || !random_.one_in(3))) {
        add_input(step_, input.name, shape);
      }
    }
  }

  /// The last one is the most often tuned.
  int main_axis() {
    if (wishes_.along) return *wishes_.along;
    if (wishes_.variant) return *wishes_.variant % shape_.size();
    return random_.one_in(2) ? shape_.size() - 1 : random_.below(shape_.size());
  }

  void reduction() {
    add_input(step_, "x", shape_);
    if (step_.op->has(attribute::correction)) attributes_.correction = random_.pick({1, 1, 0});
    if (shape_.empty()) return;
    const int subsets = 1 << shape_.size();
    int chosen = wishes_.variant ? (*wishes_.variant + 1) % subsets : random_.below(subsets);
    if (wishes_.along || (!wishes_.variant && random_.one_in(2))) chosen = 1 << main_axis();
    if (chosen == 0) return;
    Dims& axes = attributes_.axes.emplace();
    for (int axis = 0; axis < shape_.size(); ++axis) {
      if ((chosen >> axis & 1) != 0) axes.push_back(spelled(axis, shape_.size(), random_));
    }
    random_.shuffle(axes);
  }

  void along_axis() {
    if (shape_.empty()) shape_.push_back(1);
    const int axis = main_axis();
    attributes_.axis = spelled(axis, shape_.size(), random_);
    add_input(step_, "x", shape_);
    add_optional_inputs({shape_.begin() + axis, shape_.end()});
  }

  void group_norm() {
    while (shape_.size() < 2) shape_.insert(0, 1);
    if (shape_.size() == 2 && random_.one_in(2)) shape_.insert(0, random_.between(1, 2));
    std::vector<Index> divisors{1};
    for (Index groups = 2; groups <= std::min<Index>(shape_[1], 64); ++groups) {
      if (shape_[1] % groups == 0) divisors.push_back(groups);
    }
    attributes_.groups = divisors[wishes_.variant.value_or(random_.below(64)) % std::ssize(divisors)];
    add_input(step_, "x", shape_);
    add_optional_inputs({shape_[1]});
  }

  /// Three of the shape's extents become M, N and K, and the rest the batch.
  void product() {
    const int rank = shape_.size();
    Index depth = 0;
    if (wishes_.along) {
      depth = shape_[*wishes_.along];
      shape_.erase(*wishes_.along);
    }
    const int wanted = wishes_.along ? 2 : 3;
    while (shape_.size() < wanted) {
      shape_.push_back(random_.between(1, std::clamp<Index>(100'000 / (volume(shape_) + depth + 1), 2, 20)));
    }
    Dims sides(shape_.end() - wanted, shape_.end());
    Dims batch(shape_.begin(), shape_.end() - wanted);
    if (rank <= 3 && volume(sides) < 2000 && !wishes_.along && random_.one_in(2)) {
      batch.push_back(random_.between(2, 3));
    }
    for (int turn = wishes_.variant ? *wishes_.variant % 3 : random_.below(3); turn > 0; --turn) {
      std::rotate(sides.begin(), sides.begin() + 1, sides.end());
    }
    if (!wishes_.along) depth = sides[2];

    const bool linear = step_.op->id == OpId::linear;
    Dims a = factor(batch, sides[0], depth);
    if (rank == 0 || (wishes_.broadcast && random_.one_in(5))) a = {depth};
    add_input(step_, linear ? "x" : "a", a);
    if (linear) {
      add_input(step_, "weight", {sides[1], depth});
      add_optional_inputs({sides[1]});
      return;
    }
    const bool vector = rank == 0 || (wishes_.broadcast && random_.one_in(5));
    add_input(step_, "b", vector ? Dims{depth} : factor(batch, depth, sides[1]));
    if (random_.one_in(4)) {
      attributes_.alpha =
          is_float(step_.dtype) ? Scalar(random_.pick({-1.0, 2.0, 0.3})) : Scalar(random_.pick({-1, 3}));
    }
    if (random_.one_in(4)) {
      attributes_.beta =
          is_float(step_.dtype) ? Scalar(random_.pick({1.0, -2.0, 0.7})) : Scalar(random_.pick({1, -2}));
    }
  }

  Dims factor(Dims batch, Index rows, Index columns) {
    if (wishes_.broadcast) {
      for (Index& extent : batch) extent = random_.one_in(3) ? 1 : extent;
      if (!batch.empty() && random_.one_in(3)) batch.erase(0);
    }
    batch.push_back(rows);
    batch.push_back(columns);
    return batch;
  }

  Step& step_;
  Attributes& attributes_;
  Dims shape_;
  const Wishes& wishes_;
  Random& random_;
};

}  // namespace

void draft_accumulating(Step& step, const Dims& shape, const Wishes& wishes, Random& random) {
  AccumulatingDrafter(step, shape, wishes, random).make();
}

}  // namespace stridecheck::conformance
