// An op that is given as text, with a function that says what its results must be. docs/own-ops.md has the
// words that describe an operand.
//
//   swiglu(x: [..., 2*d]) -> (out: [..., d])
//   embed(table: [v, d], ids: i64[t] < v or -1, scale = 1.0|0.5) -> (out: [t, d]) requires d % 2 == 0
#pragma once

#include <deque>
#include <functional>

#include "stridecheck/core/case.hpp"
#include "stridecheck/core/pattern/shape_pattern.hpp"

namespace stridecheck {

/// For each element of one output, in row-major order. A NaN among the errors accepts anything. An
/// infinite value with an error above 0 also accepts a NaN.
struct Answers {
  std::vector<double> values;
  std::vector<double> tight_errors;
  std::vector<double> sound_errors;
  std::string note = {};  ///< For the kernel's author, where the errors are too large only as a whole.
};

struct Question {
  const Call& call;
  std::size_t output;
  /// A kernel's, in row-major order. The oracle widens its bounds only as far as this needs.
  std::span<const std::byte> result = {};
  std::uint32_t flags = 0;  ///< What the kernel declares.
};

struct Oracle {
  std::function<void(const Question& question, Answers& answers)> answer;
  /// If set, it is called before the kernel, and fills the operands that are `given`. Returns why the call
  /// has no meaning, or nothing.
  std::function<std::string(const Call& call, Data data, std::uint64_t seed)> prepare;
};

/// Holds all that its Op points to.
struct Definition {
  /// Throws InputError, which names the operand and the cause.
  explicit Definition(std::string_view definition);
  Definition(const Definition&) = delete;
  Definition& operator=(const Definition&) = delete;

  std::string text;
  std::string file;  ///< The Python file that defines it, if there is one.
  Oracle oracle;     ///< Empty in a process that only plans cases.
  Op op{};
  bool is_withdrawn = false;  ///< Its name no longer finds it.

  std::deque<std::string> names;
  std::deque<std::vector<std::string>> words;
  std::deque<std::vector<AttributeValue>> values;
  std::deque<OperandPattern> patterns;
  std::vector<OperandSpec> inputs;
  std::vector<OperandSpec> outputs;
  std::vector<AttributeSpec> attributes;
  std::vector<Typing> mixed_typings;
  ShapePattern pattern;
  Signature signature{};
};

/// Refuses a definition whose shapes cannot work, and fills in its pattern's symbols and requirements.
void complete_pattern(Definition& definition);

}  // namespace stridecheck
