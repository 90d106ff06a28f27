// Gives the line kernels contiguous lines, and shares them among threads.
#pragma once

#include "stridecheck/core/function_ref.hpp"
#include "stridecheck/impl/cpu/lines/line_kernels.hpp"
#include "stridecheck/impl/cpu/scratch.hpp"
#include "stridecheck/impl/plan/lines.hpp"

namespace stridecheck::cpu {

/// Stands a copy in for each operand whose lines are not contiguous.
class ContiguousLines {
 public:
  explicit ContiguousLines(const Options& options) : options_(options) {}

  /// A negative axis counts from the end.
  View input(const View& view, int axis = -1);
  View output(const View& view, int axis = -1);
  View updated(const View& view, int axis);
  /// Moves the results from the copies to the outputs.
  void finish() const;

 private:
  std::optional<View> stand_in(const View& view, int axis);

  const Options& options_;
  std::vector<Buffer> buffers_;
  std::vector<std::pair<View, View>> results_;
};

/// Whether an operand's lines may go past the cache in a job with this much traffic.
bool streams_lines(const plan::Lines& lines, int operand, Index line_bytes, Index traffic_bytes,
                   const Options& options);

/// `work` is called once for each share of the lines, with a function that gives it their runs.
using Runs = FunctionRef<void(FunctionRef<void(const LineRun&)>)>;
void share_lines(const plan::Lines& lines, Index length, bool stream, Index cost_bytes,
                 const Options& options, FunctionRef<void(Runs)> work);

}  // namespace stridecheck::cpu
