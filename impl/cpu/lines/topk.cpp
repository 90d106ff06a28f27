// A row is read once. Only elements above the k-th largest so far leave the vector loop, and those are few.
#include <cmath>
#include <cstring>

#include "stridecheck/impl/cpu/families.hpp"
#include "stridecheck/impl/cpu/lines/line_engine.hpp"

namespace stridecheck::cpu {
namespace {

class Selector {
 public:
  Selector(const Call& call, const Options& options)
      : find_above_(line_kernels(options.instruction_set, call.dtype()).find_above),
        k_(call.attributes.k),
        best_(workspace_.take<Candidate>(2 * k_ + 2 * spare_candidates)) {}

  /// Sorted, the lower index first, and NaN largest.
  const Candidate* select(const std::byte* x, Index length) {
    Index count = 0;
    // No number is at most a NaN, so at first all are taken.
    double floor = NAN;
    for (Index place = 0, kept = 0; place < length; kept = count) {
      place =
          find_above_(x, place, length, floor, best_, count, is_short() ? std::max(k_, kept + 1) : 2 * k_);
      is_short() ? insert(kept, count) : cut(count);
      count = std::min(count, k_);
      floor = best_[k_ - 1].value;
      if (std::isnan(floor)) break;
    }
    if (!is_short()) std::sort(best_, best_ + k_, comes_first);
    return best_;
  }

 private:
  static bool is_larger(double a, double b) { return !(a <= b) && !std::isnan(b); }
  static constexpr auto comes_first = [](const Candidate& a, const Candidate& b) {
    return is_larger(a.value, b.value) || (!is_larger(b.value, a.value) && a.place < b.place);
  };

  /// A short list is kept in order, which keeps the floor as high as can be.
  bool is_short() const { return k_ <= 64; }

  void insert(Index kept, Index count) {
    for (Index i = kept; i < count; ++i) {
      const Candidate next = best_[i];
      Index place = std::min(i, k_);
      for (; place > 0 && is_larger(next.value, best_[place - 1].value); --place)
        best_[place] = best_[place - 1];
      best_[place] = next;
    }
  }

  void cut(Index count) { std::nth_element(best_, best_ + k_ - 1, best_ + count, comes_first); }

  decltype(LineKernels::find_above) find_above_;
  Index k_;
  Workspace workspace_;
  Candidate* best_;
};

void copy_element(std::byte* to, const void* from, Index bytes) {
  switch (bytes) {
    case 2: std::memcpy(to, from, 2); break;
    case 4: std::memcpy(to, from, 4); break;
    default: std::memcpy(to, from, 8);
  }
}

}  // namespace

void topk(const Call& call, const Options& options) {
  const int axis = from_front(call.attributes.axis, call.out.rank());
  ContiguousLines contiguous(options);
  const View x = contiguous.input(call.inputs[0], axis);
  const plan::Lines lines = plan::lines_of(std::array{x, call.out, call.output(1)}, axis);
  const Index size = x.element_bytes();
  const Index index_size = call.output(1).element_bytes();
  share_lines(lines, x.shape[axis], false, x.count() * size + 1024 * call.out.count(), options,
              [&](Runs runs) {
                Selector selector(call, options);
                runs([&](const LineRun& run) {
                  for (Index line = 0; line < run.lines; ++line) {
                    const Candidate* best = selector.select(run.at(0, line), run.length);
                    for (Index i = 0; i < call.attributes.k; ++i) {
                      copy_element(run.at(1, line) + i * lines.step_bytes[1],
                                   run.at(0, line) + best[i].place * size, size);
                      // The low half comes first.
                      copy_element(run.at(2, line) + i * lines.step_bytes[2], &best[i].place, index_size);
                    }
                  }
                });
              });
}

}  // namespace stridecheck::cpu
