// Shares the tiles of a row op among threads. The callbacks run on any of them.
#pragma once

#include "stridecheck/core/function_ref.hpp"
#include "stridecheck/impl/cpu/rows/row_worker.hpp"

namespace stridecheck::cpu {

/// It finds the residence itself.
plan::RowTiling plan_rows(const plan::RowNest& nest, plan::RowPass pass, const Options& options);

/// Calls `finish` once for each block of lanes, with the summaries of all their terms, which it may change.
void summarise_rows(const RowJob& job, FunctionRef<void(const BlockCursor& lanes, Summaries)> finish);

/// Writes the output, with the scales that `prepare` gives for a block of lanes.
void transform_rows(const RowJob& job, FunctionRef<void(const BlockCursor& lanes, Scales)> prepare);

/// Both, one block of lanes at a time where that keeps it cached.
void normalise_rows(const RowJob& job, Epsilon eps, FunctionRef<void(Index lanes, Summaries, Scales)> derive);

}  // namespace stridecheck::cpu
