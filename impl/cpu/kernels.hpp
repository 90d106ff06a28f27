// The code that is compiled once for each instruction set, in simd/.
#pragma once

#include "stridecheck/core/op_table.hpp"
#include "stridecheck/impl/cpu/grid.hpp"
#include "stridecheck/impl/cpu/options.hpp"
#include "stridecheck/impl/cpu/span_kernel.hpp"

namespace stridecheck::cpu {

/// For a binary, unary, scalar or named fused op. A scalar op's context is its Scalar.
SpanKernel arithmetic_kernel(InstructionSet set, OpId op, DType dtype);

SpanKernel cast_kernel(InstructionSet set, DType from, DType to);

struct Movers {
  /// Copies cells between grids that do not overlap, by the fastest means that their layouts allow.
  void (*move)(const Grid& to, const Grid& from, const GridShape& shape);
  /// Copies bytes, with whole cache lines going past the cache if `stream` is set, and
  /// then also prefetches as many from `coming`.
  void (*copy)(std::byte* to, const std::byte* from, Index bytes, bool stream, const std::byte* coming);
  /// Orders streamed stores before what follows. A thread calls it before it hands its work over.
  void (*fence)();
};

const Movers& movers(InstructionSet set);

}  // namespace stridecheck::cpu
