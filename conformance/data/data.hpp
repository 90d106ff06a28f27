// The values that a case line puts in its operands. An element depends on its position, and not on
// the layout. Golden hashes in the tests freeze all of this: stored case lines rely on it.
#pragma once

#include "stridecheck/conformance/data/limited_data.hpp"
#include "stridecheck/conformance/data/row_data.hpp"
#include "stridecheck/conformance/data/transformer_data.hpp"
#include "stridecheck/core/case.hpp"
#include "stridecheck/reference/number.hpp"

namespace stridecheck::conformance {

class OperandData {
 public:
  OperandData(const Step& step, std::size_t operand);

  /// `position` is row-major.
  reference::Bits at(Index position) const;

 private:
  /// Keeps integer divisors away from 0 and -1, which only data=traps asks for.
  enum class Domain : std::uint8_t {
    any,
    divisor,
    not_lowest,
    odd_17_to_31,
    from_2_to_4,
    from_2_to_11,
    small
  };

  static Data pattern_of(const Step& step, std::size_t operand);
  static Domain domain_of(const Step& step, std::size_t operand);
  reference::Bits float_at(Index position, Random& random) const;
  bool truth(Index position, Random& random) const;
  bool is_raw() const { return pattern_ == Data::bits || pattern_ == Data::every; }
  Index ramp(Index position) const { return 1 + (position + 10 * operand_) % 127; }
  reference::Bits raw_bits(Index position, Random& random) const;
  double real(Index position, Random& random) const;
  std::int64_t integer(Random& random) const;
  std::int64_t within_domain(std::int64_t value) const;

  Data pattern_;
  DType dtype_;
  Index operand_;
  Index count_;
  std::uint64_t key_;
  Domain domain_;
  ValueSource own_;
  std::optional<RowData> rows_;
  std::optional<IndexData> indices_;
  std::optional<Ends<double>> range_;
  Index lone_position_ = -1;  ///< Of the one value that is not finite.
};

}  // namespace stridecheck::conformance
