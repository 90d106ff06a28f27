// The arithmetic of the row ops, on one tile whose grid rows are contiguous.
#pragma once

#include "stridecheck/impl/cpu/options.hpp"
#include "stridecheck/impl/cpu/rows/summaries.hpp"
#include "stridecheck/impl/cpu/tiles/grid.hpp"
#include "stridecheck/impl/cpu/tiles/prefetcher.hpp"

namespace stridecheck::cpu {

struct RowTile {
  Grid x;
  Grid out;  ///< Apart from x, or the same.
  Index rows = 0;
  Index columns = 0;
  bool along_terms = true;            ///< A grid row is one lane. Otherwise it is one term of every lane.
  Prefetcher& ahead;                  ///< A kernel tells it of each pass over each row.
  const std::byte* weight = nullptr;  ///< Null, or one for each term, as is the bias.
  const std::byte* bias = nullptr;
  Offsets weight_rows = {};  ///< Along terms, each lane may have a weight and a bias of its own.
  Offsets bias_rows = {};
  Index ahead_bytes = 0;  ///< From an element of x to one that will be wanted soon.
  bool stream = false;
  bool wide_parameters = false;  ///< The weight and bias are in the compute type.
};

struct RowKernels {
  /// For exponentials across lanes, result.first comes in as a floor for the maximum.
  void (*summarise)(const RowTile& tile, Statistic statistic, Summaries result);
  void (*scale)(const RowTile& tile, Scales scales);
  void (*exponentiate)(const RowTile& tile, Scales scales);
  /// These are for a tile of whole rows. `powers` has room for two grid rows along terms, and for all of them
  /// across lanes, each the padded_pitch of one in the compute type.
  void (*softmax)(const RowTile& tile, std::byte* powers);
  void (*normalise)(const RowTile& tile, Statistic statistic, Epsilon eps);
};

/// An integer dtype has only `summarise`.
const RowKernels& row_kernels(InstructionSet set, DType dtype);

}  // namespace stridecheck::cpu
