// The arithmetic of the ops that work on whole, contiguous lines.
#pragma once

#include "stridecheck/impl/cpu/options.hpp"
#include "stridecheck/impl/plan/loop_nest.hpp"

namespace stridecheck::cpu {

/// Evenly spaced lines of each operand.
struct LineRun {
  std::byte* at(int operand, Index line) const { return origin[operand] + line * pitch[operand]; }

  std::array<std::byte*, plan::max_operands> origin;
  plan::PerOperand pitch;
  Index lines;
  Index length;
  bool stream = false;  ///< The lines that are written are whole cache lines, and may go past the cache.
};

struct Rotation {
  Index pairs;
  Pairs kind;
  bool has_wide_angles;  ///< They are in the compute type.
};

struct Candidate {
  double value;
  Index place;
};

/// A line of the output, and the offsets in x of the lines to add to it, in order.
struct LineSum {
  std::byte* out;
  const std::byte* x;
  std::span<const Index> sources;
  Index length;
  const std::byte* next_out;  ///< To prefetch, as is the next.
  const std::byte* next_x;
};

/// The comments name the operands of a run. A dtype has only the kernels of the ops that take it.
struct LineKernels {
  /// out, x, cos, sin
  void (*rotate)(const LineRun& run, const Rotation& rotation);
  /// out, total, x, residual. The weights are in the compute type, and `spare` has room for a line.
  void (*add_rms_norm)(const LineRun& run, const std::byte* weights, double eps, std::byte* spare);
  /// x, out, scale
  void (*quantize)(const LineRun& run, DType to);
  /// Appends the elements from `place` on that are NaN or above `floor`, until there are `enough` or up to a
  /// few vectors more. Returns where it stopped.
  Index (*find_above)(const std::byte* x, Index place, Index length, double floor, Candidate* found,
                      Index& count, Index enough);
  void (*add_lines)(const LineSum& sum);
};

/// The most that find_above appends beyond what is enough.
inline constexpr Index spare_candidates = 128;

const LineKernels& line_kernels(InstructionSet set, DType dtype);

}  // namespace stridecheck::cpu
