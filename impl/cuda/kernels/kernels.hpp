// Launchers. A nest must be simplified, and no output may be empty.
#pragma once

#include "stridecheck/core/geometry.hpp"
#include "stridecheck/impl/cuda/context.hpp"

namespace stridecheck::cuda {

/// With one input, the second is `scalar`.
void launch_binary(const plan::LoopNest& nest, DType dtype, Formula formula, const Scalar& scalar,
                   const Context& context);
void launch_unary(const plan::LoopNest& nest, DType dtype, Formula formula, const Context& context);
void launch_gated(const plan::LoopNest& nest, DType dtype, OpId act, const Context& context);
/// Between two different dtypes.
void launch_cast(const plan::LoopNest& nest, DType from, DType to, const Context& context);
void launch_copy(const plan::LoopNest& nest, const Context& context);
void launch_fill(const plan::LoopNest& nest, DType dtype, const Scalar& value, const Context& context);
void launch_product(plan::Product product, const Context& context);

void launch_dequantize(const View& to, const View& from, const BlockScales& scales, const Context& context);

/// For asking whether the device has code for the kernels.
const void* any_kernel();

}  // namespace stridecheck::cuda
