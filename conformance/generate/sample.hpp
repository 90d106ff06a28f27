// How many generated cases the tests run. STRIDECHECK_SEED and STRIDECHECK_COUNT act as --seed and --count,
// and STRIDECHECK_FULL turns each sample into the whole default run.
#pragma once

#include <cstdlib>

#include "stridecheck/conformance/generate/generator.hpp"
#include "stridecheck/core/work.hpp"

namespace stridecheck::conformance {

inline std::uint64_t test_seed() {
  const char* text = std::getenv("STRIDECHECK_SEED");
  return text != nullptr ? std::stoull(text) : 1;
}

inline std::optional<Index> test_count() {
  const char* text = std::getenv("STRIDECHECK_COUNT");
  return text != nullptr ? std::optional<Index>(std::stoll(text)) : std::nullopt;
}

inline bool is_full_run() { return std::getenv("STRIDECHECK_FULL") != nullptr; }

/// `wanted`, or for an op that lacks it the last that it takes.
inline DType dtype_for(const Op& op, DType wanted) {
  return op.takes(wanted) ? wanted : op.dtypes.members().back();
}

inline bool shares_engine(const Op& op) { return is_elementwise(op) && op.flops > 0; }

/// Each op and dtype shuffles its schedule in its own way. So an op's dtypes meet most scenarios between
/// them if each takes a part, and the arithmetic ops, which share one engine, need even less.
inline Index default_sample_size(const Generator& generator) {
  if (shares_engine(generator.op())) return 2 * std::ssize(fault_class_names);
  return generator.brief_size() / (generator.op().typings().size() > 8 ? 4 : 2);
}

inline Index sample_size(const Generator& generator) {
  return test_count().value_or(is_full_run() ? generator.round_size() : default_sample_size(generator));
}

/// Whether a sampled case is small enough for the emulator, whose tiny variant takes the same paths on them.
inline bool suits_emulator(const Case& steps) {
  return is_full_run() || element_operations(*BoundCall(steps.back())) <= 100'000;
}

}  // namespace stridecheck::conformance
