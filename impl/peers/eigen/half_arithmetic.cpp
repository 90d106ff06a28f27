#include "stridecheck/impl/peers/eigen/arithmetic.hpp"

namespace stridecheck::eigen {

void half_arithmetic(const Call& call, const Context& context) {
  if (call.dtype() == DType::f16) {
    two_inputs<Eigen::half>(call, context);
  } else {
    two_inputs<Eigen::bfloat16>(call, context);
  }
}

}  // namespace stridecheck::eigen
