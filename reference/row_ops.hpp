// The float ops on one row of x.
#pragma once

#include <span>

#include "stridecheck/core/function_ref.hpp"
#include "stridecheck/core/op_table.hpp"
#include "stridecheck/reference/accumulation.hpp"

namespace stridecheck::reference {

struct Row {
  std::span<const double> values;
  DType dtype;
  Rules rules;

  Index size() const { return std::ssize(values); }
  double operator[](Index i) const { return values[static_cast<std::size_t>(i)]; }
};

/// Receives the results for a row's elements, in order.
using RowSink = FunctionRef<void(const Expected&)>;

struct Affine {
  double weight = 1;
  double bias = 0;
  bool is_wider = false;  ///< Than x.
  double weight_error = 0;
};

Expected sum(const Row& x);
Expected mean(const Row& x);
/// var or std.
Expected spread(OpId op, const Row& x, Index correction);
void softmax(const Row& x, RowSink sink);
void log_softmax(const Row& x, RowSink sink);
/// `affine` is asked for each element's weight and bias just before `sink` gets its result.
void norm(OpId op, const Row& x, const Attributes& attributes, FunctionRef<Affine()> affine, RowSink sink);

}  // namespace stridecheck::reference
