// A move by byte shuffles, for a block whose source is compact but out of order: stepped, reversed, padded or
// permuted among short axes. Each 16 bytes of the target are picked from a few windows of the source.
#pragma once

#include "stridecheck/impl/plan/loop_nest.hpp"

namespace stridecheck::cpu {

inline constexpr Index shuffle_bytes = 16;

struct Shuffle {
  static constexpr Index most_windows = 96;
  static constexpr std::uint8_t none = 0x80;

  struct Window {
    std::array<std::uint8_t, shuffle_bytes>
        picks;  ///< For each byte of the target, one of its own or `none`.
    Index offset;
  };

  /// For a move from operand 1 to operand 0, whose axes are in the target's order. It takes the axes that it
  /// covers off the front. False, with `axes` as they were, if the layout does not suit.
  bool plan(plan::Axes& axes, Index cell_bytes);

  Index block_bytes;  ///< Of the target. The last 16 may overlap those before.
  Index windows_each;
  /// A block takes `steps` along this axis. The last may overlap the one before.
  plan::Axis along;
  Index steps;
  std::array<Window, most_windows> windows;
};

}  // namespace stridecheck::cpu
