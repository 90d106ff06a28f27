// The indices are sorted, so that one thread adds all that goes to a line, in the order of x, and rounds
// once.
#include <numeric>

#include "stridecheck/core/geometry.hpp"
#include "stridecheck/impl/cpu/families.hpp"
#include "stridecheck/impl/cpu/lines/line_engine.hpp"
#include "stridecheck/impl/cpu/parallel.hpp"

namespace stridecheck::cpu {
namespace {

/// The positions of the indices, by a stable radix sort.
std::vector<Index> sorted_positions(const std::vector<Index>& indices, Index limit) {
  const int digit_bits = indices.size() < 1024 ? 6 : 11;
  std::vector<Index> order(indices.size());
  std::vector<Index> next(indices.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<Index> starts;
  for (int shift = 0; shift < 63 && (limit - 1) >> shift != 0; shift += digit_bits) {
    starts.assign(std::size_t{1} << digit_bits, 0);
    const auto digit = [&](Index position) { return indices[position] >> shift & (std::ssize(starts) - 1); };
    for (const Index position : order) ++starts[digit(position)];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), Index{0});
    for (const Index position : order) next[starts[digit(position)]++] = position;
    order.swap(next);
  }
  return order;
}

/// Vectors run along out's fastest axis but the indexed one, unless that is too short to repay a copy.
std::optional<int> line_axis(const View& out, const View& x, int axis) {
  std::optional<int> found;
  for (const Index other : memory_order(out.strides)) {
    if (other != axis && out.shape[static_cast<int>(other)] > 1) found = static_cast<int>(other);
  }
  if (!found) return found;
  const bool is_contiguous = out.strides[*found] == 1;
  return is_contiguous || (out.shape[*found] >= 8 && out.shape[axis] <= 8 * x.shape[axis]) ? found
                                                                                           : std::nullopt;
}

}  // namespace

void scatter_add(const Call& call, const Options& options) {
  const std::vector<Index> indices = checked_indices(call);
  if (indices.empty()) return;
  const int axis = from_front(call.attributes.axis, call.out.rank());
  ContiguousLines contiguous(options);
  std::array views{call.out, call.inputs[1]};
  Index length = 1;
  if (const std::optional<int> along = line_axis(views[0], views[1], axis)) {
    views = {contiguous.updated(views[0], *along), contiguous.input(views[1], *along)};
    length = views[0].shape[*along];
    for (View& view : views) view.shape[*along] = 1;
  }
  const plan::Lines lines = plan::lines_of(views, axis);

  std::vector<Index> sources = sorted_positions(indices, call.out.shape[axis]);
  // For each line of out that is added to: its offset, and where its sources begin.
  std::vector<std::pair<Index, std::size_t>> targets;
  for (std::size_t i = 0, before = 0; i < sources.size(); ++i) {
    const auto target = static_cast<std::size_t>(indices[sources[i]]);
    if (std::exchange(before, target) != target || i == 0)
      targets.emplace_back(indices[sources[i]] * lines.step_bytes[0], i);
    sources[i] *= lines.step_bytes[1];
  }
  const Index count = std::ssize(targets);
  targets.emplace_back(0, sources.size());
  sources.push_back(0);

  const auto kernel = line_kernels(options.instruction_set, call.dtype()).add_lines;
  const Index cost = call.inputs[1].count() / length * (3 * length * call.out.element_bytes() + 256);
  parallel_for(plan::volume(lines.outer) * count, cost, options, [&](Index first, Index last) {
    plan::Odometer outer(lines.outer, first / count);
    for (Index task = first, i = first % count; task < last; ++task) {
      std::byte* const out = lines.origin[0] + outer.offsets()[0];
      const std::byte* const x = lines.origin[1] + outer.offsets()[1];
      const auto [offset, begin] = targets[i];
      const auto [next_offset, end] = targets[i + 1];
      kernel({out + offset, x, std::span(sources).subspan(begin, end - begin), length, out + next_offset,
              x + sources[end]});
      if (++i < count) continue;
      i = 0;
      outer.advance();
    }
  });
  contiguous.finish();
}

}  // namespace stridecheck::cpu
