// Planted faults. Each mutant is the reference, right except under one narrow condition.
#pragma once

#include <vector>

#include "stridecheck/conformance/generate/fault_class.hpp"
#include "stridecheck/core/call.hpp"

namespace stridecheck::mutants {

/// A call whose operands and attributes a mutant may tamper with before it runs it.
class Tampered {
 public:
  explicit Tampered(const Call& original)
      : in(original.inputs.begin(), original.inputs.end()), call(original) {}

  void run();
  /// Row-major, after run().
  std::byte* out_element(Index position) const;

  std::vector<View> in;
  Call call;
};

inline bool is_dense(const View& view) { return view.strides == row_major_strides(view.shape); }

struct Mutant {
  std::string_view name;
  conformance::FaultClass fault;
  OpId op;
  DType dtype;
  void (*run)(Tampered&);
  bool is_narrow = true;  ///< Or else it is slight, and everywhere.
};

std::span<const Mutant> layout_mutants();
std::span<const Mutant> stride_mutants();
std::span<const Mutant> index_mutants();
std::span<const Mutant> sharing_mutants();
std::span<const Mutant> accumulation_mutants();
std::span<const Mutant> value_mutants();
std::span<const Mutant> transformer_mutants();

std::vector<Mutant> all_mutants();

}  // namespace stridecheck::mutants
