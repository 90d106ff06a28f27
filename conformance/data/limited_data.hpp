// The values of operands that may not hold all that their dtypes can.
#pragma once

#include "stridecheck/conformance/data/random.hpp"
#include "stridecheck/core/case.hpp"
#include "stridecheck/core/pattern/shape_pattern.hpp"
#include "stridecheck/reference/number.hpp"

namespace stridecheck::conformance {

/// For an operand of Role::index.
class IndexData {
 public:
  IndexData(const Step& step, std::size_t operand);

  Index at(Index position, Random& random) const;

 private:
  Index distinct_at(Index position) const;

  Data pattern_;
  Ends<Index> range_{0, 0};
  Index highest_drawn_ = 0;
  std::optional<Index> skip_;
  bool is_distinct_;
  bool is_sorted_ = false;  ///< Up or down, by the seed.
  Index count_;
  std::uint64_t key_;
};

/// A float as it is if it lies in the range, and otherwise one that does, and that depends on it.
reference::Bits brought_within(reference::Bits bits, DType dtype, Ends<double> range);

}  // namespace stridecheck::conformance
