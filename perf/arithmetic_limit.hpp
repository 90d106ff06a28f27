// The limit for a compute-bound case: multiply-adds on registers alone, in the widest vectors.
#pragma once

#include "stridecheck/core/dtype.hpp"

namespace stridecheck::perf {

/// Does this many flops, two to a multiply-add, in the compute type of a float dtype.
void run_multiply_adds(DType dtype, double flops, int threads);

/// The widest that this CPU has, by Highway's name for it.
const char* instruction_set();

}  // namespace stridecheck::perf
