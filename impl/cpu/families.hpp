// Each takes a valid call with an output that is not empty and that overwrites no input early.
#pragma once

#include "stridecheck/core/call.hpp"
#include "stridecheck/impl/cpu/options.hpp"
#include "stridecheck/impl/plan/row_nest.hpp"

namespace stridecheck::cpu {

/// Also permute and tile, which are copies with other strides.
void elementwise(const Call& call, const Options& options);
void reshape(const View& out, const View& x, const Options& options);
void cat(const Call& call, const Options& options);
void reduce(const Call& call, const Options& options);
/// softmax or a norm, on these rows.
void normalise(const Call& call, const plan::RowNest& nest, const Options& options);
void group_norm(const Call& call, const Options& options);
/// For dense operands. False, with nothing done, unless the rows are few, short and contiguous.
bool run_small_rows(const Call& call, const Options& options);
/// matmul, linear and scaled_matmul.
void multiply(const Call& call, const Options& options);

void attention(const Call& call, const Options& options);
void rope(const Call& call, const Options& options);
void add_rms_norm(const Call& call, const Options& options);
void cross_entropy(const Call& call, const Options& options);
void topk(const Call& call, const Options& options);
void quantize(const Call& call, const Options& options);
void gather(const Call& call, const Options& options);
void scatter_add(const Call& call, const Options& options);

}  // namespace stridecheck::cpu
