// Cuts the loop nest of an elementwise op into tiles.
//
// Arithmetic runs on spans: the first few axes of a tile. An operand that is not contiguous along them is
// staged, a tile at a time, in a buffer where it is.
#pragma once

#include "stridecheck/impl/plan/access.hpp"

namespace stridecheck::plan {

enum class Arithmetic : std::uint8_t {
  none,  ///< A copy.
  on_spans,
  on_spans_or_constants,
};

/// What is transposed in registers at a time.
enum class Patches : std::uint8_t {
  vectors,
  lines,           ///< Whole cache lines on both sides, so that no line has to stay cached.
  streamed_lines,  ///< As `lines`, to a target past the cache.
};

/// What the planner knows of the op and the machine.
struct Pass {
  Output output = Output::cached;
  Arithmetic arithmetic = Arithmetic::on_spans;
  Residence residence = Residence::cache;
  int cost = 1;  ///< The arithmetic's time, in copies.
  bool has_line_patches = false;
};

struct Tiling {
  enum class Shape : std::uint8_t {
    runs,    ///< All operands are fastest along the first axis.
    boxes,   ///< Each operand has runs of about the same length.
    strips,  ///< Long runs of the others, by one cache line of each operand that is transposed.
    pages,   ///< For a copy in streamed lines. Its runs are a page long, and only the TLB has to hold them.
  };

  LoopNest nest;  ///< In the order of the spans.
  Residence residence = Residence::cache;
  Shape shape = Shape::runs;
  Patches patches = Patches::vectors;
  Extents tile = {};
  int span_axes = 1;
  int walk_axis = 0;  ///< The next tile lies along this one.
  std::array<Route, max_operands> routes{};

  Index span_elements() const;
};

/// For a nest that is simplified, and not empty.
Tiling plan_tiling(const LoopNest& nest, const Pass& pass, const TileLimits& limits = {});

std::string to_string(const Tiling& tiling);

}  // namespace stridecheck::plan
