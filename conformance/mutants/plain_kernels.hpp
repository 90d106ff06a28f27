// The float ops that accumulate, written as people write them, in the dtype's own compute type. The
// honest methods show that the bounds raise no false alarm, and the faults that they can fail.
#pragma once

#include "stridecheck/core/call.hpp"

namespace stridecheck::mutants {

enum class Order : std::uint8_t { sequential, reversed, pairwise, lanes };

struct Method {
  Order order = Order::sequential;
  bool fused = false;    ///< Multiply and add with one rounding.
  bool running = false;  ///< A running mean, Welford's variance and an online softmax.

  // Faults.
  Index drops_a_term_from = max_size;  ///< A length.
  Index f16_accumulator_from = max_size;
  bool tf32 = false;
  bool one_pass_variance = false;
  bool softmax_without_maximum = false;
  bool online_without_guard = false;  ///< Takes -inf from -inf.
};

inline bool has_plain_kernel(const Op& op) { return accumulates(op) && is_of_abi_2(op); }

void run_plainly(const Call& call, const Method& method);

}  // namespace stridecheck::mutants
