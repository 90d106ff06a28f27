#include "stridecheck/impl/cpu/tiles/permutation.hpp"

#include <bit>
#include <numeric>

#include "stridecheck/impl/cpu/tiles/offset_table.hpp"

namespace stridecheck::cpu {
namespace {

constexpr int target = 0;
constexpr int source = 1;

/// In windows, each of which takes about as long as moving a cell of 1, 2, 4 or 8 bytes.
constexpr Index chunk_cost = 2;
constexpr Index odd_cell_cost = 3;

/// A block this long wastes little of its last chunk.
constexpr Index long_block_bytes = 256;

/// With fewer blocks along their own axis, the inner loop goes along the next.
constexpr Index long_line_blocks = 6;

std::uint64_t bits_of(Index first_byte, Index bytes) {
  return ((std::uint64_t{1} << bytes) - 1) << first_byte;
}

}  // namespace

Index Permutation::cover_chunk(std::span<const Index> targets, std::span<Index> sources, Index element_bytes,
                               Window* windows) {
  for (Index used = 0;; ++used) {
    const Index lowest = std::ranges::min(sources);
    if (lowest == max_size) return used;
    if (used == most_windows_each) return used + 1;
    Window& window = windows[used] = {lowest, 0, 0, {}};
    for (std::size_t i = 0; i < sources.size(); ++i) {
      if (sources[i] >= lowest + vector_bytes) continue;
      const Index from = sources[i] - lowest;
      const Index to = targets[i] - targets[0];
      window.read |= bits_of(from, element_bytes);
      window.picked |= bits_of(to, element_bytes);
      std::iota(&window.picks[to], &window.picks[to] + element_bytes, static_cast<std::uint8_t>(from));
      sources[i] = max_size;
    }
  }
}

bool Permutation::cover_block(Index element_bytes, Index most_cost) {
  std::array<std::array<Index, most_elements>, 2> offsets;
  Index count = 1;
  offsets[target][0] = offsets[source][0] = 0;
  for (const plan::Axis& axis : block_) {
    extend_table(offsets[target].data(), count, axis.extent, axis.stride_bytes[target]);
    count = extend_table(offsets[source].data(), count, axis.extent, axis.stride_bytes[source]);
  }
  block_bytes_ = count * element_bytes;
  chunks_.truncate(0);
  Index used = 0;
  for (Index first = 0, last = 0; first < count; first = last) {
    Chunk chunk{offsets[target][first], 0, 0};
    for (; last < count && offsets[target][last] - chunk.offset < vector_bytes; ++last) {
      chunk.written |= bits_of(offsets[target][last] - chunk.offset, element_bytes);
    }
    const auto own = [&](int k) { return std::span(offsets[k]).subspan(first, last - first); };
    chunk.windows = cover_chunk(own(target), own(source), element_bytes, &windows_[used]);
    used += chunk.windows;
    chunks_.push_back(chunk);
    if (chunk.windows > most_windows_each || used + chunk_cost * chunks_.size() > most_cost) return false;
  }
  return true;
}

bool Permutation::plan(plan::Axes& axes, Index element_bytes, Index cell_bytes) {
  plan::Axes block{{cell_bytes / element_bytes, {element_bytes, element_bytes}}};
  along_ = block[0];
  Index reach = cell_bytes;
  int used = 0;
  for (bool is_open = true; is_open && used < axes.size(); ++used) {
    plan::Axis axis = axes[used];
    const Index step = axis.stride_bytes[target];
    // The target's offsets must ascend, and its axes may interleave.
    if (step < reach || step >= reach + vector_bytes || step > long_block_bytes) break;
    const Index whole_vectors = vector_bytes / std::gcd(step, vector_bytes);
    const Index steps =
        whole_vectors * step <= most_elements ? whole_vectors : divide_up(long_block_bytes, step);
    along_ = axis;
    // An axis that is only a little longer would be moved nearly twice.
    if (axis.extent >= 4 * steps || axis.extent * step > most_elements)
      axis.extent = std::min(axis.extent, steps);
    reach += (axis.extent - 1) * step;
    is_open = axis.extent == along_.extent && reach < long_block_bytes && reach % vector_bytes != 0;
    block.push_back(axis);
  }
  if (!std::ranges::equal(block, block_)) {
    block_ = block;
    const bool is_odd = !std::has_single_bit(static_cast<std::uint64_t>(cell_bytes));
    const Index cost_in_cells =
        plan::volume(block) * element_bytes / cell_bytes * (is_odd ? odd_cell_cost : 1);
    suits_ = cover_block(element_bytes, cost_in_cells * 3 / 4);
  }
  if (suits_) axes = {axes.begin() + used, axes.end()};
  return suits_;
}

void Permutation::run(std::byte* to, const std::byte* from, std::span<const plan::Axis> outer,
                      Prefetcher& ahead) const {
  const Index steps = block_.back().extent;
  const plan::PerOperand& step = along_.stride_bytes;
  const plan::Axis whole{along_.extent / steps, {steps * step[target], steps * step[source]}};
  const bool goes_down = !outer.empty() && whole.extent < std::min(outer[0].extent, long_line_blocks);
  const plan::Axis rows = goes_down ? outer[0] : plan::Axis{};
  const Index last = along_.extent - steps;
  outer = outer.subspan(goes_down ? 1 : 0);
  plan::Odometer position(outer, 0);
  for (Index left = plan::volume(outer); left > 0; --left, position.advance()) {
    const auto move = [&](Index first, const plan::Axis& blocks) {
      move_blocks(to + position.offsets()[target] + first * step[target],
                  from + position.offsets()[source] + first * step[source], blocks, ahead);
    };
    for (Index i = 0; i < (goes_down ? whole.extent : 1); ++i) move(i * steps, goes_down ? rows : whole);
    if (whole.extent * steps < along_.extent) move(last, rows);
  }
}

}  // namespace stridecheck::cpu
