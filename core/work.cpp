#include "stridecheck/core/work.hpp"

#include "stridecheck/core/geometry.hpp"

namespace stridecheck {

double element_operations(const Call& call) {
  const auto results = static_cast<double>(call.out.count());
  if (has_empirical_bound(*call.op)) return std::max(results, static_cast<double>(call.operand(0).count()));
  if (multiplies(*call.op)) return results * static_cast<double>(call.inputs.front().shape.back());
  if (has_rows(*call.op)) return static_cast<double>(call.inputs.front().count());
  if (call.op->family() == Family::scatter) return static_cast<double>(call.inputs.back().count());
  if (call.op->family() != Family::attention) return results;
  const AttentionShape of(call);
  const double scores = static_cast<double>(of.batch * of.heads) * of.band_area();
  return std::max(results, scores * static_cast<double>(of.head_size + of.value_size) / 2);
}

Index stored_bytes(const View& view) {
  const Index elements = volume(stored_shape(view.shape, view.strides));
  return std::min(elements, reach_of(view.shape, view.strides).size()) * view.element_bytes();
}

double touched_share(const Call& call, std::size_t operand) {
  const auto share = [](double part, Index whole) {
    return std::min(part / static_cast<double>(std::max<Index>(whole, 1)), 1.0);
  };
  const Family family = call.op->family();
  if ((family == Family::gather && operand == 0) || (family == Family::scatter && operand == 2)) {
    const IndexRange range(call);
    if (range.count == 0) return 1;
    // Of indices that are drawn independently.
    const auto draws = static_cast<double>(call.inputs[range.operand].count());
    return 1 - std::pow(1 - share(1, range.count), draws);
  }
  if (family != Family::attention || (operand != 1 && operand != 2)) return 1;
  const AttentionShape of(call);
  const Index seen = std::min(of.queries + of.band_end, of.keys) - std::max<Index>(of.band_start, 0);
  return share(static_cast<double>(std::max<Index>(seen, 0)), of.keys);
}

double moved_bytes(const Call& call) {
  double bytes = 0;
  for (std::size_t i = 0; i < call.operand_count(); ++i) {
    const bool moves_twice = i >= call.inputs.size() && is_read(*call.op, call.spec(i), call.attributes);
    bytes +=
        static_cast<double>(stored_bytes(call.operand(i))) * (moves_twice ? 2 : 1) * touched_share(call, i);
  }
  return bytes;
}

}  // namespace stridecheck
