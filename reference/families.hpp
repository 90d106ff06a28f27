// evaluate(), for each group of ops.
#pragma once

#include "stridecheck/reference/reference.hpp"

namespace stridecheck::reference {

/// Columns of a product that are read once and then used for every row.
inline constexpr Index columns_at_once = 64;

void evaluate_elementwise(const Call& call, Rules rules, Sink sink, Part part);
void evaluate_layout(const Call& call, Sink sink, Part part);
void evaluate_rows(const Call& call, Rules rules, Sink sink, Part part);
void evaluate_product(const Call& call, Rules rules, Sink sink, Part part);
void evaluate_attention(const Call& call, Rules rules, Sink sink, Part part, std::size_t output);
void evaluate_rope(const Call& call, Rules rules, Sink sink, Part part);
void evaluate_add_rms_norm(const Call& call, Rules rules, Sink sink, Part part, std::size_t output);
void evaluate_cross_entropy(const Call& call, Rules rules, Sink sink, Part part);
void evaluate_topk(const Call& call, Rules rules, Sink sink, Part part, Wanted wanted);
void evaluate_quantize(const Call& call, Rules rules, Sink sink, Part part, Wanted wanted);
void evaluate_gather(const Call& call, Sink sink, Part part);
void evaluate_scatter_add(const Call& call, Rules rules, Sink sink, Part part);

}  // namespace stridecheck::reference
