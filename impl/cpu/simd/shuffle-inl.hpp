// Runs the byte shuffles that tiles/shuffle.hpp plans.
#if defined(STRIDECHECK_SHUFFLE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef STRIDECHECK_SHUFFLE_INL
#undef STRIDECHECK_SHUFFLE_INL
#else
#define STRIDECHECK_SHUFFLE_INL
#endif

#include "stridecheck/impl/cpu/simd/floats-inl.hpp"
#include "stridecheck/impl/cpu/tiles/prefetcher.hpp"
#include "stridecheck/impl/cpu/tiles/shuffle.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridecheck::cpu::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
inline constexpr std::nullptr_t shuffle_rows = nullptr;
#else
/// Blocks are taken a batch at a time, so that each chunk's picks can stay in registers.
struct Blocks {
  static constexpr Index most = 16;
  std::array<std::byte*, most> targets;
  std::array<const std::byte*, most> sources;
  Index count = 0;
};

/// `Windows` is 0 for any number.
template <Index Windows>
void shuffle_blocks(const Blocks& blocks, const Shuffle& shuffle) {
  const hn::Full128<std::uint8_t> d;
  const Index each = Windows > 0 ? Windows : shuffle.windows_each;
  const Index count = blocks.count;
  const Shuffle::Window* windows = shuffle.windows.data();
  for (Index next = 0; next < shuffle.block_bytes; next += shuffle_bytes, windows += each) {
    const Index at = std::min(next, shuffle.block_bytes - shuffle_bytes);
    std::array<hn::Vec<decltype(d)>, std::max<Index>(Windows, 1)> picks;
    std::array<Index, std::max<Index>(Windows, 1)> offsets;
#pragma GCC unroll 4
    for (Index i = 0; i < Windows; ++i) {
      picks[i] = hn::LoadU(d, windows[i].picks.data());
      offsets[i] = windows[i].offset;
    }
#pragma GCC unroll 2
    for (Index block = 0; block < count; ++block) {
      const std::byte* source = blocks.sources[block];
      auto picked = hn::Zero(d);
#pragma GCC unroll 4
      for (Index i = 0; i < each; ++i) {
        picked = hn::Or(
            picked, hn::TableLookupBytesOr0(load(d, source + (Windows > 0 ? offsets[i] : windows[i].offset)),
                                            Windows > 0 ? picks[i] : hn::LoadU(d, windows[i].picks.data())));
      }
      store(picked, d, blocks.targets[block] + at);
    }
  }
}

/// For a block of one chunk.
template <Index Windows>
void shuffle_lines(std::byte* to, const std::byte* from, const Shuffle& shuffle, const plan::Axis rows,
                   Prefetcher& ahead) {
  const hn::Full128<std::uint8_t> d;
  std::array<hn::Vec<decltype(d)>, Windows> picks;
  std::array<Index, Windows> offsets;
#pragma GCC unroll 4
  for (Index i = 0; i < Windows; ++i) {
    picks[i] = hn::LoadU(d, shuffle.windows[i].picks.data());
    offsets[i] = shuffle.windows[i].offset;
  }
  const auto move = [&](std::byte* target, const std::byte* source) HWY_ATTR {
    auto picked = hn::Zero(d);
#pragma GCC unroll 4
    for (Index i = 0; i < Windows; ++i) {
      picked = hn::Or(picked, hn::TableLookupBytesOr0(load(d, source + offsets[i]), picks[i]));
    }
    store(picked, d, target);
  };
  const Index whole = shuffle.along.extent / shuffle.steps;
  const Index last = shuffle.along.extent - shuffle.steps;
  const plan::PerOperand step = shuffle.along.stride_bytes;
  const Index source_step = shuffle.steps * step[1];
  Pacer pacer(ahead);
  for (Index row = 0; row < rows.extent; ++row, to += rows.stride_bytes[0], from += rows.stride_bytes[1]) {
    for (Index first = 0; first < whole; first += Prefetcher::burst_bytes / shuffle_bytes) {
      const Index end = std::min(first + Prefetcher::burst_bytes / shuffle_bytes, whole);
#pragma GCC unroll 2
      for (Index i = first; i < end; ++i) move(to + i * shuffle_bytes, from + i * source_step);
      pacer.did((end - first) * shuffle_bytes);
    }
    move(to + last * step[0], from + last * step[1]);
  }
}

inline void shuffle_rows(std::byte* to, const std::byte* from, const Shuffle& shuffle, const plan::Axis& rows,
                         Prefetcher& ahead) {
  constexpr std::array lines{shuffle_lines<1>, shuffle_lines<2>, shuffle_lines<3>, shuffle_lines<4>};
  if (shuffle.block_bytes == shuffle_bytes && shuffle.windows_each <= std::ssize(lines)) {
    lines[shuffle.windows_each - 1](to, from, shuffle, rows, ahead);
    return;
  }
  constexpr std::array by_windows{shuffle_blocks<0>, shuffle_blocks<1>, shuffle_blocks<2>, shuffle_blocks<3>,
                                  shuffle_blocks<4>};
  const auto run = by_windows[shuffle.windows_each < std::ssize(by_windows) ? shuffle.windows_each : 0];
  const plan::Axis along = shuffle.along;
  const Index steps = shuffle.steps;
  Blocks blocks;
  Index count = 0;
  const auto flush = [&] {
    blocks.count = std::exchange(count, 0);
    run(blocks, shuffle);
    ahead.did(blocks.count * shuffle.block_bytes);
  };
  for (Index row = 0; row < rows.extent; ++row) {
    std::byte* const target = to + row * rows.stride_bytes[0];
    const std::byte* const source = from + row * rows.stride_bytes[1];
    for (Index next = 0; next < along.extent; next += steps) {
      const Index step = std::min(next, along.extent - steps);
      blocks.targets[count] = target + step * along.stride_bytes[0];
      blocks.sources[count] = source + step * along.stride_bytes[1];
      if (++count == Blocks::most) flush();
    }
  }
  flush();
}
#endif

}  // namespace stridecheck::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
