// The shape of each family's result. A rule reads the inputs and attributes, never `out`.
#pragma once

#include "stridecheck/core/dims.hpp"

namespace stridecheck {

struct Call;

namespace shape_rule {
Dims same(const Call& call);
Dims broadcast(const Call& call);
Dims binary(const Call& call);
Dims permute(const Call& call);
Dims reshape(const Call& call);
Dims tile(const Call& call);
Dims cat(const Call& call);
Dims reduction(const Call& call);
Dims along_axis(const Call& call);
Dims group_norm(const Call& call);
Dims matmul(const Call& call);
Dims linear(const Call& call);
}  // namespace shape_rule

/// The axis of a result of rank `rank` that lines up with axis 0 of an elementwise op's input.
int first_aligned_axis(const Call& call, int input_rank, int rank);

}  // namespace stridecheck
