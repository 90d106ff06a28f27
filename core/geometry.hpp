// What the shapes and attributes of a valid call of a transformer's op amount to.
#pragma once

#include <cmath>

#include "stridecheck/core/call.hpp"

namespace stridecheck {

inline double attention_scale(const Call& call) {
  return call.attributes.scale.value_or(
      1 / std::sqrt(std::max(static_cast<double>(call.inputs[0].shape.back()), 1.0)));
}

struct AttentionShape {
  explicit AttentionShape(const Call& call);

  Index heads_per_key_head() const { return key_heads > 0 ? heads / key_heads : 1; }
  /// The scores of one head that are inside the band.
  double band_area() const;

  Index batch;
  Index heads;
  Index key_heads;
  Index queries;
  Index keys;
  Index head_size;
  Index value_size;
  double scale;
  /// Query i stands at key i + diagonal, and may see the keys from i + band_start to i + band_end.
  Index diagonal;
  Index band_start;
  Index band_end;
};

/// The elements of a row that share a scale.
inline Index group_size(const Call& quantize) {
  return quantize.attributes.group.value_or(std::max<Index>(quantize.inputs[0].shape.back(), 1));
}

/// The length of each of `count` blocks that cover `extent`: its equal parts, or else a power of two, with a
/// shorter last block. 0 if there is none.
Index block_length(Index extent, Index count);

/// The scales of one factor of a scaled_matmul.
struct BlockScales {
  /// `factor` is 0 for a, and 1 for b.
  BlockScales(const Call& call, std::size_t factor);

  /// Null for a call that has no scales.
  BlockScales() = default;

  View view;  ///< A matrix.
  Index block_rows = 1;
  Index block_columns = 1;
};

/// What the input of Role::index may hold: 0 to count - 1, and `ignored`.
struct IndexRange {
  explicit IndexRange(const Call& call);

  std::size_t operand;
  Index count;
  std::optional<Index> ignored;
};

/// Reads a built-in op's indices, if it has any, from host memory. Throws InputError for one out of range.
std::vector<Index> checked_indices(const Call& call);

}  // namespace stridecheck
