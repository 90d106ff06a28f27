// One thread's share of the engine's work.
#pragma once

#include "stridecheck/impl/cpu/kernels.hpp"

namespace stridecheck::cpu {

struct TileJob {
  const plan::Tiling& tiling;
  const SpanKernel& kernel;
  const Movers& movers;
  bool stream;
  bool prefetch;  ///< The operands are too large to be cached.
};

Index count_tiles(const plan::Tiling& tiling);

void run_tiles(const TileJob& job, Index first, Index last);

}  // namespace stridecheck::cpu
