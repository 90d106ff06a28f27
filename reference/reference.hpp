// The oracle: each op as plain loops in wider arithmetic, with a bound for every output element.
// It shares no planning and no arithmetic with impl/.
#pragma once

#include "stridecheck/core/definition.hpp"
#include "stridecheck/core/function_ref.hpp"
#include "stridecheck/reference/expected.hpp"
#include "stridecheck/reference/rules.hpp"

namespace stridecheck::reference {

/// Receives an output element's row-major position and what it must be.
using Sink = FunctionRef<void(Index position, const Expected&)>;

/// One of `count` disjoint parts of an output, so that threads can share the work.
struct Part {
  Index number = 0;
  Index count = 1;

  Index first_of(Index total) const { return total / count * number + std::min(number, total % count); }
  Index last_of(Index total) const { return Part{number + 1, count}.first_of(total); }
};

/// A kernel's outputs, each in row-major order.
using Outputs = std::vector<std::vector<std::byte>>;

/// Which output to evaluate. An op that is judged jointly has many right answers, and gives the one that
/// goes with `given` if there is one.
struct Wanted {
  std::size_t output = 0;
  const Outputs* given = nullptr;
};

/// For a valid call. It writes nothing, so `out` may overlap anything.
void evaluate(const Call& call, Rules rules, Sink sink, Part part = {}, Wanted wanted = {});

/// For an op that brings its own reference function. Returns the oracle's note.
std::string evaluate_oracle(const Question& question, Sink sink);

/// The memory that one evaluate() takes.
double working_bytes(const Call& call);

/// Validates the call and writes stridecheck's own answers to its outputs.
void run(const Call& call);

}  // namespace stridecheck::reference
