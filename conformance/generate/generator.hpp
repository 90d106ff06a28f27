#pragma once

#include "stridecheck/conformance/generate/scenario.hpp"

namespace stridecheck::conformance {

struct Generated {
  Case steps;
  FaultClass fault;
};

/// The endless sequence of cases for one op and dtype. Rare corners are scheduled and not left to
/// chance: each round visits every scenario, and begins with one of each class.
class Generator {
 public:
  Generator(const Op& op, DType dtype, std::uint64_t seed);

  Index round_size() const { return std::ssize(schedule_); }

  /// Depends on nothing but the op, the dtype, the seed and `index`.
  Generated at(Index index) const;

 private:
  const Op& op_;
  DType dtype_;
  std::uint64_t key_;
  std::vector<Scenario> schedule_;
};

}  // namespace stridecheck::conformance
