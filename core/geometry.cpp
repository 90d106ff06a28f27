#include "stridecheck/core/geometry.hpp"

#include <bit>
#include <cstring>

namespace stridecheck {

AttentionShape::AttentionShape(const Call& call)
    : batch(call.inputs[0].shape[0]),
      heads(call.inputs[0].shape[1]),
      key_heads(call.inputs[1].shape[1]),
      queries(call.inputs[0].shape[2]),
      keys(call.inputs[1].shape[2]),
      head_size(call.inputs[0].shape[3]),
      value_size(call.inputs[2].shape[3]),
      scale(attention_scale(call)),
      diagonal(call.attributes.causal == Causal::bottom_right ? keys - queries : 0) {
  const auto reach = [&](Index window) {
    return window < 0 ? queries + keys : std::min(window, queries + keys);
  };
  band_start = diagonal - reach(call.attributes.window_left);
  band_end = diagonal + (call.attributes.causal != Causal::none ? 0 : reach(call.attributes.window_right));
}

double AttentionShape::band_area() const {
  const auto triangle = [](Index side) {
    return side > 0 ? static_cast<double>(side) * static_cast<double>(side + 1) / 2 : 0;
  };
  const auto up_to = [&](Index end) {
    end = std::clamp(end, -queries, keys);
    return triangle(queries + end) - triangle(end) - triangle(queries + end - keys);
  };
  return up_to(band_end) - up_to(band_start - 1);
}

Index block_length(Index extent, Index count) {
  if (count <= 1) return count == 1 || extent == 0 ? std::max<Index>(extent, 1) : 0;
  if (extent % count == 0) return extent / count;
  const auto power = static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(divide_up(extent, count))));
  return divide_up(extent, power) == count ? power : 0;
}

BlockScales::BlockScales(const Call& call, std::size_t factor) : view(call.inputs[factor + 2]) {
  // A vector has a scale for each row of a, or each column of b.
  while (view.rank() < 2) {
    const int position = factor == 0 ? view.rank() : 0;
    view.shape.insert(position, 1);
    view.strides.insert(position, 0);
  }
  block_rows = block_length(call.inputs[factor].shape[0], view.shape[0]);
  block_columns = block_length(call.inputs[factor].shape[1], view.shape[1]);
}

IndexRange::IndexRange(const Call& call) : operand(call.spec(0).role == Role::index ? 0 : 1) {
  const View& indexed = operand == 0 ? call.out : call.inputs[0];
  count = indexed.shape[from_front(call.attributes.axis, indexed.rank())];
  if (call.op->has(attribute::ignore_index)) ignored = call.attributes.ignore_index;
}

std::vector<Index> checked_indices(const Call& call) {
  if (call.op->definition != nullptr ||
      std::ranges::count(call.op->signature->inputs, Role::index, &OperandSpec::role) == 0)
    return {};
  const IndexRange range(call);
  const View& view = call.inputs[range.operand];
  std::vector<Index> indices(static_cast<std::size_t>(view.count()));
  for (Index i = 0; i < std::ssize(indices); ++i) {
    const auto load = [&](auto value) -> Index {
      std::memcpy(&value, view.bytes() + i * view.strides[0] * view.element_bytes(), sizeof value);
      return value;
    };
    const Index index = indices[i] = view.dtype == DType::i32 ? load(std::int32_t{}) : load(std::int64_t{});
    if ((index >= 0 && index < range.count) || index == range.ignored) continue;
    refuse("{}: {}[{}] is {}, but must be 0 to {}{}", call.op->name, call.operand_name(range.operand), i,
           index, range.count - 1, range.ignored ? fmt::format(", or ignore_index={}", *range.ignored) : "");
  }
  return indices;
}

}  // namespace stridecheck
