// How the CPU kernels reach one operand of a tiling, and who fetches it ahead.
#pragma once

#include "stridecheck/impl/plan/tile_shape.hpp"

namespace stridecheck::plan {

enum class Output : std::uint8_t {
  cached,
  updated,     ///< It is read too.
  streamable,  ///< It may be written past the cache.
};

enum class Access : std::uint8_t {
  direct,
  streamed,         ///< An output that is written past the cache.
  staged,           ///< Through a buffer in which it is contiguous.
  staged_streamed,  ///< An output that goes from that buffer past the cache.
  stepped,          ///< Through a buffer in short pieces of a long run, between pieces of the arithmetic.
  constant,         ///< An input with one value along each span.
  moved,            ///< A copy's input, which goes straight to the output or to its buffer.
};

constexpr bool is_staged(Access access) {
  return access == Access::staged || access == Access::staged_streamed;
}
constexpr bool is_streamed(Access access) {
  return access == Access::streamed || access == Access::staged_streamed;
}

enum class Prefetch : std::uint8_t {
  none,        ///< It is cached, or the hardware keeps up.
  in_kernel,   ///< The arithmetic fetches further along its own runs.
  rows_ahead,  ///< The arithmetic fetches a few rows on, so a tile of it need not fit the cache.
  in_move,     ///< The move to its buffer fetches within the tile.
  next_tile,   ///< Each cache line of the next tile is fetched while this one is worked on.
};

struct Route {
  Access access = Access::direct;
  Prefetch prefetch = Prefetch::none;
};

/// Where a call's operands are, to judge by their size.
enum class Residence : std::uint8_t { cache, memory };

/// Whether a pass over a tile in the order of its axes goes through the operand a page or more at a time,
/// which the hardware fetches faster by itself.
bool is_read_in_order(const Axes& tile, int operand, Index element_bytes);

/// Whether the operand has a run without gaps along another axis than the first, which register transposes
/// can use.
bool is_plain_transpose(const Axes& tile, int operand, Index element_bytes);

/// The bits that the addresses of an operand's tiles may have.
Index tile_alignment(std::span<const Axis> axes, const Extents& tile, int operand, const std::byte* origin);

/// The axes with the extents of a whole tile.
Axes whole_tile(Axes axes, const Extents& tile);

/// "staged (prefetch: next tile)"
std::string to_string(Route route);

}  // namespace stridecheck::plan
