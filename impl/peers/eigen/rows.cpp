// Reductions, softmax and the norms, in two or three passes. Where x is contiguous along a row, each
// row is one array. Where it is contiguous across rows, a strip of rows advances together.
#include "stridecheck/core/host_backend.hpp"
#include "stridecheck/impl/peers/eigen/tensors.hpp"
#include "stridecheck/impl/plan/row_nest.hpp"

namespace stridecheck::eigen {
namespace {

namespace operand = plan::operand;

template <class T>
class RowOp {
 public:
  using Wide = WideOf<T>;
  using Lanes = Vector<Wide>;

  RowOp(const Call& call, const plan::RowNest& nest)
      : op_(call.op->id),
        reduces_(call.op->family() == Family::reduction),
        attributes_(call.attributes),
        nest_(nest),
        count_(static_cast<Wide>(plan::volume(nest.terms))) {}

  /// One row, whose first axis of terms is contiguous.
  void along(const plan::PerOperand& lane) const {
    const Index length = nest_.terms[0].extent;
    const auto each = [&](auto visit) {
      for_each_term(std::span(nest_.terms).subspan(1), lane, length, visit);
    };
    Wide centre = 0;
    Wide total = 0;
    if (op_ == OpId::softmax) {
      centre = -Eigen::NumTraits<Wide>::infinity();
      each([&](const Runs& at) { centre = std::max(centre, at.wide(operand::x).maxCoeff()); });
      each([&](const Runs& at) {
        at.store((at.wide(operand::x) - centre).exp());
        total += at.wide(operand::out).sum();
      });
      each([&](const Runs& at) { at.store(at.wide(operand::out) * (1 / total)); });
      return;
    }
    if (op_ != OpId::rms_norm) each([&](const Runs& at) { centre += at.wide(operand::x).sum(); });
    if (op_ != OpId::sum) centre /= count_;
    if (needs_squares()) {
      each([&](const Runs& at) { total += (at.wide(operand::x) - centre).square().sum(); });
    }
    if (reduces_) {
      store_reduced(lane[operand::out], centre, total);
      return;
    }
    each([&, factor = norm_factor(total / count_, attributes_)](const Runs& at) {
      const auto z = (at.wide(operand::x) - centre) * factor;
      if (has(operand::weight) && has(operand::bias)) {
        at.store(z * at.wide(operand::weight) + at.wide(operand::bias));
      } else if (has(operand::weight)) {
        at.store(z * at.wide(operand::weight));
      } else if (has(operand::bias)) {
        at.store(z + at.wide(operand::bias));
      } else {
        at.store(z);
      }
    });
  }

  /// `width` rows that lie next to each other.
  void across(const plan::PerOperand& lane, Index width) const {
    const auto each = [&](auto visit) { for_each_term(nest_.terms, lane, width, visit); };
    Lanes centre = Lanes::Zero(width);
    Lanes total = Lanes::Zero(width);
    if (op_ == OpId::softmax) {
      centre.setConstant(-Eigen::NumTraits<Wide>::infinity());
      each([&](const Runs& at) { centre = centre.max(at.wide(operand::x)); });
      each([&](const Runs& at) {
        at.store((at.wide(operand::x) - centre).exp());
        total += at.wide(operand::out);
      });
      total = total.inverse();
      each([&](const Runs& at) { at.store(at.wide(operand::out) * total); });
      return;
    }
    if (op_ != OpId::rms_norm) each([&](const Runs& at) { centre += at.wide(operand::x); });
    if (op_ != OpId::sum) centre /= count_;
    if (needs_squares()) each([&](const Runs& at) { total += (at.wide(operand::x) - centre).square(); });
    if (reduces_) {
      for (Index i = 0; i < width; ++i) {
        store_reduced(lane[operand::out] + i * nest_.lanes[0].stride_bytes[operand::out], centre[i],
                      total[i]);
      }
      return;
    }
    for (Wide& value : total) value = norm_factor(value / count_, attributes_);
    each([&](const Runs& at) {
      const Wide weight = has(operand::weight) ? widened<T>(at.start[operand::weight], 1)(0) : 1;
      const Wide bias = has(operand::bias) ? widened<T>(at.start[operand::bias], 1)(0) : 0;
      at.store((at.wide(operand::x) - centre) * total * weight + bias);
    });
  }

 private:
  struct Runs {
    std::array<std::byte*, plan::max_operands> start;
    Index count;

    auto wide(int k) const { return widened<T>(start[k], count, k); }
    void store(const auto& values) const { store_narrowed<T>(start[operand::out], values); }
  };

  void for_each_term(std::span<const plan::Axis> axes, const plan::PerOperand& lane, Index count,
                     auto visit) const {
    plan::Odometer term(axes, 0);
    for (Index left = plan::volume(axes); left > 0; --left, term.advance()) {
      Runs runs{nest_.origin, count};
      for (int k = 0; k < plan::max_operands; ++k) runs.start[k] += lane[k] + term.offsets()[k];
      visit(runs);
    }
  }

  bool has(int k) const { return nest_.origin[k] != nullptr; }
  bool needs_squares() const { return op_ != OpId::sum && op_ != OpId::mean; }

  void store_reduced(Index offset, Wide centre, Wide squares) const {
    const Wide divisor = count_ - static_cast<Wide>(attributes_.correction);
    const Wide variance = divisor > 0 ? squares / divisor : Eigen::NumTraits<Wide>::quiet_NaN();
    const Wide spread = op_ == OpId::var ? variance : std::sqrt(variance);
    *reinterpret_cast<T*>(nest_.origin[operand::out] + offset) =
        static_cast<T>(needs_squares() ? spread : centre);
  }

  OpId op_;
  bool reduces_;
  const Attributes& attributes_;
  const plan::RowNest& nest_;
  Wide count_;
};

template <class T>
void run_rows(const Call& call, const plan::RowNest& nest, bool along, const Context& context) {
  const RowOp<T> op(call, nest);
  const Index lanes = plan::volume(nest.lanes);
  in_shares(lanes, along ? 1 : 16, call.inputs.front().count(), context, [&](Index first, Index last) {
    if (along) {
      plan::Odometer lane(nest.lanes, first);
      for (; first < last; ++first, lane.advance()) op.along(lane.offsets());
      return;
    }
    const Index extent = nest.lanes[0].extent;
    for (Index width = 0; first < last; first += width) {
      width = std::min({last - first, extent - first % extent, Index{4096}});
      op.across(plan::Odometer(nest.lanes, first).offsets(), width);
    }
  });
}

/// Puts the axes in x's order. Returns whether vectors can run along the terms, or else across the
/// lanes, or nothing if neither.
std::optional<bool> orient(plan::RowNest& nest, bool reduces) {
  for (plan::Axes* axes : {&nest.lanes, &nest.terms}) {
    axes->sort([](const plan::Axis& a, const plan::Axis& b) {
      return std::abs(a.stride_bytes[operand::x]) < std::abs(b.stride_bytes[operand::x]);
    });
    plan::merge_neighbours(*axes);
  }
  const auto is_contiguous = [&](const plan::Axes& axes, int operands) {
    for (int k = reduces ? operand::x : operand::out; k < operands; ++k) {
      if (axes.empty() || (nest.origin[k] != nullptr && axes[0].stride_bytes[k] != nest.element_bytes)) {
        return false;
      }
    }
    return true;
  };
  if (is_contiguous(nest.terms, plan::max_operands)) return true;
  if (is_contiguous(nest.lanes, operand::weight)) return false;
  return std::nullopt;
}

}  // namespace

void rows(const Call& call, const Context& context) {
  const bool reduces = call.op->family() == Family::reduction;
  plan::RowNest nest = plan::row_nest_of(call);
  if (plan::volume(nest.terms) == 0) throw Unsupported("Eigen cannot reduce an empty array");
  std::optional<bool> along = orient(nest, reduces);
  if (!along && !reduces) {
    // A shuffle into out, which is then worked on in place.
    std::vector<View> inputs(call.inputs.begin(), call.inputs.end());
    Call in_place = call;
    in_place.inputs = inputs;
    inputs.front() = call.out;
    copy(plan::nest_of(std::array{call.out, call.inputs.front()}), context);
    nest = plan::row_nest_of(in_place);
    along = orient(nest, reduces);
  }
  // With no contiguous axis at all, each run is one element.
  if (!along) nest.terms.insert(0, {});
  with_float_type(call.dtype(), [&]<class T>(T) { run_rows<T>(call, nest, along.value_or(true), context); });
}

}  // namespace stridecheck::eigen
