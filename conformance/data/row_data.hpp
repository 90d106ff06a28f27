// The patterns that are made row by row, for the ops that accumulate. In a product, the rows of the
// left operand and the columns of the right one are the rows. Elsewhere the last axis makes a row.
#pragma once

#include "stridecheck/conformance/data/random.hpp"
#include "stridecheck/core/case.hpp"

namespace stridecheck::conformance {

class RowData {
 public:
  RowData(const Step& step, std::size_t operand);

  /// Whether this operand's pattern is one of these.
  static bool applies(const Step& step, std::size_t operand);

  /// `noise` is the element's own draw from N(0,1).
  double at(Index position, double noise, Random& random) const;
  /// For a bool.
  bool is_set(Index position, Random& random) const;

 private:
  /// An element's row, and its place in that row.
  std::pair<Index, Index> locate(Index position) const;
  Index landmark(Random& row) const;
  double offset(double noise, Random& row) const;
  double scale(Random& row) const;
  double probe(Index place, std::uint64_t row_key) const;
  bool is_masked(Index place, Random& row, Random& element) const;

  Data pattern_;
  DType dtype_;
  bool is_factor_;
  bool ranks_by_size_;  ///< Its peaks are of either sign.
  bool carries_sign_;
  std::uint64_t key_;
  Dims shape_;
  Dims extent_;  ///< Of one row, along each axis.
  Index length_;
  Index largest_term_ = 255;  ///< Of a probe.
  Index shuffle_step_ = 1;
  Index shuffle_start_ = 0;
};

}  // namespace stridecheck::conformance
