// One thread's share of the engine's work.
#pragma once

#include "stridecheck/impl/cpu/kernels.hpp"
#include "stridecheck/impl/plan/tiling.hpp"

namespace stridecheck::cpu {

struct TileJob {
  const plan::Tiling& tiling;
  const SpanKernel& kernel;
  const Options& options;
};

void run_tiles(const TileJob& job, Index first, Index last);

}  // namespace stridecheck::cpu
