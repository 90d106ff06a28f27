// The code that is compiled once for each instruction set, in simd/.
#pragma once

#include "stridecheck/core/op_table.hpp"
#include "stridecheck/impl/cpu/options.hpp"
#include "stridecheck/impl/cpu/span_kernel.hpp"
#include "stridecheck/impl/cpu/tiles/grid.hpp"
#include "stridecheck/impl/cpu/tiles/prefetcher.hpp"

namespace stridecheck::cpu {

/// For a binary, unary, scalar or named fused op. A scalar op's context is its Scalar.
SpanKernel arithmetic_kernel(InstructionSet set, OpId op, DType dtype);

/// act(first) * second
SpanKernel gated_kernel(InstructionSet set, OpId act, DType dtype);

SpanKernel cast_kernel(InstructionSet set, DType from, DType to);

struct Shuffle;

/// Moves `count` elements of a run that has `step_bytes` between them, to or from a buffer.
struct Stepper {
  /// The run has `left` elements from here on. The gaps between them may be read.
  void (*gather)(std::byte* to, const std::byte* from, Index step_bytes, Index count, Index left);
  void (*scatter)(std::byte* to, const std::byte* from, Index step_bytes, Index count);
};

/// Each tells the prefetcher of the bytes that it has moved.
struct Movers {
  /// Copies cells between grids that do not overlap, by the fastest means that their layouts allow.
  void (*move)(const Grid& to, const Grid& from, const GridShape& shape, Prefetcher& ahead);
  /// For a transpose whose sides are a cache line or more, or to stream cells of whole lines. With `stream`,
  /// each row of the target must be whole lines. Its rows and the source's columns are both listed, or
  /// neither. Null where a vector is less than a line.
  void (*move_lines)(const Grid& to, const Grid& from, const GridShape& shape, bool stream,
                     Prefetcher& ahead);
  /// Copies bytes, with whole cache lines going past the cache if `stream` is set.
  void (*copy)(std::byte* to, const std::byte* from, Index bytes, bool stream, Prefetcher& ahead);
  Drain::Stream stream;
  /// Prefetches a run of the same length at `next` meanwhile.
  void (*copy_before)(std::byte* to, const std::byte* from, Index bytes, bool stream, const std::byte* next);
  /// Once for each step of `rows`. Null where there are no vectors.
  void (*shuffle)(std::byte* to, const std::byte* from, const Shuffle& shuffle, const plan::Axis& rows,
                  Prefetcher& ahead);
  /// Orders streamed stores before what follows. A thread calls it before it hands its work over.
  void (*fence)();
  std::array<Stepper, 4> steppers;  ///< For elements of 1, 2, 4 and 8 bytes.

  /// For one grid that has no plan.
  void move_now(const Grid& to, const Grid& from, const GridShape& shape,
                plan::Residence source = plan::Residence::memory) const {
    Prefetcher none(source);
    if (source == plan::Residence::cache && move_lines != nullptr &&
        transposes_to_whole_lines(to, from, shape)) {
      move_lines(to, from, shape, false, none);
    } else {
      move(to, from, shape, none);
    }
  }
};

const Movers& movers(InstructionSet set);

}  // namespace stridecheck::cpu
