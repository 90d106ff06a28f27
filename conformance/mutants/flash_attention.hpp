// Attention as GPU kernels compute it: a block of keys at a time, with an online softmax, and with the
// weights rounded to the dtype before they meet v.
#pragma once

#include "stridecheck/core/call.hpp"

namespace stridecheck::mutants {

enum class FlashFault : std::uint8_t {
  none,
  output_too_large,  ///< By 2%, as the next is.
  scale_too_large,
  key_lost,  ///< One, from a row of 1,024 or more.
  causal_edge,
  head_map,
  not_rescaled,
  masked_block,  ///< Takes -inf from -inf.
  padding_counts,
  long_window,
  merge_without_top,
};

struct Flash {
  Index block = 64;
  bool in_base_2 = false;  ///< With the blocks from last to first, as in FlashAttention-2.
  Index splits = 1;        ///< Of the keys, as in decoding. Their results are merged in the compute type.
  /// q is scaled in its own dtype, and each split's result is kept in it. That is imprecise at worst.
  bool rounds_steps = false;
  FlashFault fault = FlashFault::none;
};

void run_flash(const Call& call, const Flash& method);

}  // namespace stridecheck::mutants
