// What is known of each lane's terms so far. Blocks are summarised in the compute type and merged
// in double, so that error does not grow with a row's length.
#pragma once

#include "stridecheck/core/attributes.hpp"
#include "stridecheck/impl/cpu/scratch.hpp"

namespace stridecheck::cpu {

enum class Statistic : std::uint8_t {
  sum,           ///< first
  integer_sum,   ///< first holds the bits of an i64
  squares,       ///< second
  moments,       ///< first is the mean, and second the sum of squared distances from it
  exponentials,  ///< first is the maximum, and second the sum of exp(x - maximum)
};

struct Summaries {
  double* first = nullptr;
  double* second = nullptr;

  static Summaries take(Scratch& scratch, Index lanes) {
    return {scratch.take<double>(lanes), scratch.take<double>(lanes)};
  }
  Summaries from(Index lane) const { return {first + lane, second + lane}; }
};

/// `into` has seen `known` terms, perhaps none, and `more` another `added`.
void merge(Statistic statistic, Summaries into, Index known, Summaries more, Index added, Index lanes);

/// For each lane, out = (x - centre) * factor + offset. For softmax, exp(x - centre) * factor.
struct Scales {
  double* centre = nullptr;
  double* factor = nullptr;
  double* offset = nullptr;

  static Scales take(Scratch& scratch, Index lanes) {
    return {scratch.take<double>(lanes), scratch.take<double>(lanes), scratch.take<double>(lanes)};
  }
};

/// One over what a norm divides by.
double norm_factor(double variance, double eps, EpsOn eps_on);

}  // namespace stridecheck::cpu
