#include "stridecheck/impl/cpu/tiles/shuffle.hpp"

#include "stridecheck/impl/cpu/tiles/offset_table.hpp"

namespace stridecheck::cpu {
namespace {

constexpr Index least_block_bytes = 64;
constexpr Index most_block_bytes = 256;

/// Both ends of a stretch this short hold elements, so all of it can be read.
constexpr Index page_bytes = 4096;

using Sources = std::array<Index, shuffle_bytes>;

/// Covers the sources with as few windows as there can be, none of which passes `end`. Returns how many.
Index cover(Sources sources, Index end, std::span<Shuffle::Window> windows) {
  for (Index used = 0;; ++used) {
    const Index lowest = std::ranges::min(sources);
    if (lowest == max_size) return used;
    if (used == std::ssize(windows)) return used + 1;
    Shuffle::Window& window = windows[used];
    window.offset = std::min(lowest, end - shuffle_bytes);
    for (Index i = 0; i < shuffle_bytes; ++i) {
      const bool is_inside = sources[i] - window.offset < shuffle_bytes;
      window.picks[i] = is_inside ? static_cast<std::uint8_t>(sources[i] - window.offset) : Shuffle::none;
      if (is_inside) sources[i] = max_size;
    }
  }
}

}  // namespace

bool Shuffle::plan(plan::Axes& axes, Index cell_bytes) {
  std::array<Index, most_block_bytes> sources;
  sources[0] = 0;
  block_bytes = extend_table(sources.data(), 1, cell_bytes, 1);
  Index lowest = 0;
  Index end = cell_bytes;
  int used = 0;
  for (bool is_open = true; is_open && used < axes.size() && axes[used].stride_bytes[0] == block_bytes;
       ++used) {
    const plan::Axis& axis = axes[used];
    // One chunk that repeats along a long axis reads the source in order.
    const bool repeats =
        shuffle_bytes % block_bytes == 0 && axis.extent * block_bytes >= 2 * least_block_bytes;
    const Index count =
        std::min(axis.extent, divide_up(repeats ? shuffle_bytes : least_block_bytes, block_bytes));
    const Index distance = axis.stride_bytes[1] * (count - 1);
    if (end - lowest + std::abs(distance) > page_bytes) break;
    (distance < 0 ? lowest : end) += distance;
    block_bytes = extend_table(sources.data(), block_bytes, count, axis.stride_bytes[1]);
    along = axis;
    steps = count;
    is_open = count == axis.extent && block_bytes < least_block_bytes;
  }
  if (block_bytes < shuffle_bytes || end - lowest < shuffle_bytes) return false;

  // A window costs about what moving a cell by itself does.
  const Index chunks = divide_up(block_bytes, shuffle_bytes);
  const Index worthwhile = cell_bytes == 1 ? 10 : (cell_bytes == 2 ? 5 : (cell_bytes == 3 ? 6 : 3));
  const Index most = std::min(worthwhile, most_windows / chunks);
  const auto chunk = [&](Index i) {
    Sources own;
    std::copy_n(&sources[std::min(i * shuffle_bytes, block_bytes - shuffle_bytes)], shuffle_bytes,
                own.begin());
    return own;
  };
  windows_each = 0;
  for (Index i = 0; i < chunks; ++i) {
    windows_each = std::max(windows_each, cover(chunk(i), end, std::span(windows).first(most)));
    if (windows_each > most) return false;
  }
  for (Index i = 0; i < chunks; ++i) {
    const std::span own = std::span(windows).subspan(i * windows_each, windows_each);
    for (Window& spare : own.subspan(cover(chunk(i), end, own))) {
      spare.picks.fill(none);
      spare.offset = lowest;
    }
  }
  axes = {axes.begin() + used, axes.end()};
  return true;
}

}  // namespace stridecheck::cpu
