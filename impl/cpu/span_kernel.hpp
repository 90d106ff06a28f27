// Arithmetic never sees a layout: it gets contiguous spans. Templates end here.
#pragma once

#include <cstddef>

#include "stridecheck/core/dims.hpp"

namespace stridecheck::cpu {

/// Never copied whole on a hot path: a wide load of fields that were just stored one by one must wait
/// for every earlier store, and a streamed one takes hundreds of cycles.
struct Spans {
  std::byte* out = nullptr;
  std::array<const std::byte*, 2> in{};  ///< Each is apart from `out`, or at the same address.
  Index count = 0;
  bool stream = false;  ///< `out` starts a cache line, and may be written past the cache.
  /// Either all null, or for `out` and each input the start of what will be wanted soon. A kernel
  /// prefetches from there at the pace of its own loads.
  std::array<const std::byte*, 3> coming{};
};

inline constexpr Index max_granule = 128;

/// The context of a kernel that `takes_constants`, or else null. An input whose mask is 0 is one element,
/// which stands for all.
using OffsetMasks = std::array<Index, 2>;

struct SpanKernel {
  void (*run)(const Spans& spans, const void* context) = nullptr;
  Index granule = 1;  ///< A power of two that divides every count, so that a kernel needs no tail.
  const void* context = nullptr;
  bool reads_out = false;
  bool is_copy = false;  ///< Its one input may be moved straight to the output.
  bool takes_constants = false;
  bool overlaps_end = false;  ///< Unless it streams, it takes any count from a granule up.
  int cost = 1;               ///< Its time, in copies of the same operands.

  void operator()(const Spans& spans) const { run(spans, context); }
};

}  // namespace stridecheck::cpu
