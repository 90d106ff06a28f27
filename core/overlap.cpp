#include "stridecheck/core/overlap.hpp"

#include <cstdlib>
#include <numeric>

namespace stridecheck {
namespace {

/// Keeps a hopeless search to about ten milliseconds.
constexpr Index search_steps = 1 << 20;

/// step * k, for any k from 0 to most.
struct Progression {
  Index step = 0;
  Index most = 0;
};

/// Decides whether terms can add up to a target, by a depth-first search from the largest step.
class SumSearch {
 public:
  void add(Index step, Index most) {
    if (step == 0 || most <= 0) return;
    for (Progression& term : terms_) {
      if (term.step == step) {
        term.most += most;
        return;
      }
    }
    terms_.push_back({step, most});
  }

  Overlap can_reach(Index target) {
    terms_.sort([](const Progression& a, const Progression& b) { return a.step > b.step; });
    for (int i = terms_.size() - 1; i >= 0; --i) {
      rest_sum_[i] = rest_sum_[i + 1] + terms_[i].step * terms_[i].most;
      rest_divisor_[i] = std::gcd(rest_divisor_[i + 1], terms_[i].step);
    }
    if (search(0, target)) return Overlap::yes;
    return steps_left_ < 0 ? Overlap::unknown : Overlap::no;
  }

 private:
  static constexpr int capacity = 2 * max_rank + 1;

  bool search(int depth, Index target) {
    if (target < 0 || target > rest_sum_[depth]) return false;
    if (target == 0) return true;
    if (target % rest_divisor_[depth] != 0) return false;
    const Progression& term = terms_[depth];
    const Index least = divide_up(std::max<Index>(target - rest_sum_[depth + 1], 0), term.step);
    for (Index k = std::min(term.most, target / term.step); k >= least && --steps_left_ >= 0; --k) {
      if (search(depth + 1, target - k * term.step)) return true;
    }
    return false;
  }

  InlineVector<Progression, capacity> terms_;
  std::array<Index, capacity + 1> rest_sum_{};
  std::array<Index, capacity + 1> rest_divisor_{};
  Index steps_left_ = search_steps;
};

/// Two indices collide when their differences d cancel. Taking `top` as the largest-stride axis on
/// which they differ: d[top] is 1 to most, and each lower d is -most to most.
Overlap collides_at(const InlineVector<Progression, max_rank>& axes, int top, Index span_below) {
  SumSearch search;
  search.add(axes[top].step, axes[top].most - 1);
  for (int axis = 0; axis < top; ++axis) search.add(axes[axis].step, 2 * axes[axis].most);
  return search.can_reach(span_below - axes[top].step);
}

struct Addresses {
  Index first;
  Index last;
};

Addresses addresses_of(const View& view) {
  const Reach reach = reach_of(view.shape, view.strides);
  const auto zero = reinterpret_cast<std::intptr_t>(view.data);
  return {zero + reach.first * view.element_bytes(), zero + reach.last * view.element_bytes()};
}

}  // namespace

Overlap self_overlap(const Dims& shape, const Dims& strides) {
  if (volume(shape) == 0) return Overlap::no;
  InlineVector<Progression, max_rank> axes;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    if (shape[axis] == 1) continue;
    if (strides[axis] == 0) return Overlap::yes;
    axes.push_back({std::abs(strides[axis]), shape[axis] - 1});
  }
  axes.sort([](const Progression& a, const Progression& b) { return a.step < b.step; });

  Overlap answer = Overlap::no;
  Index span_below = 0;
  for (int axis = 0; axis < axes.size(); ++axis) {
    if (axes[axis].step <= span_below) {
      const Overlap here = collides_at(axes, axis, span_below);
      if (here == Overlap::yes) return here;
      if (here == Overlap::unknown) answer = here;
    }
    span_below += axes[axis].step * axes[axis].most;
  }
  return answer;
}

Overlap overlap(const View& a, const View& b) {
  const Addresses in_a = addresses_of(a);
  const Addresses in_b = addresses_of(b);
  if (std::max(in_a.first, in_b.first) >= std::min(in_a.last, in_b.last)) return Overlap::no;

  // Walk up from the first byte of a and down from the last byte of b, until the two meet.
  SumSearch search;
  const Index unit = std::gcd(std::gcd(a.element_bytes(), b.element_bytes()), in_a.first - in_b.first);
  for (const View* view : {&a, &b}) {
    const Index element = view->element_bytes() / unit;
    search.add(1, element - 1);
    for (int axis = 0; axis < view->rank(); ++axis) {
      if (view->shape[axis] > 1) search.add(std::abs(view->strides[axis]) * element, view->shape[axis] - 1);
    }
  }
  return search.can_reach((in_b.last - in_a.first) / unit - 1);
}

bool same_elements(const View& a, const View& b) {
  if (a.data != b.data || a.element_bytes() != b.element_bytes() || a.shape != b.shape) return false;
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a.shape[axis] > 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return true;
}

}  // namespace stridecheck
