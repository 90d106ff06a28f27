// From tensors to one backend call: the device and the dtype are chosen from all the inputs.
#pragma once

#include "stridecheck/impl/tensor/ops.hpp"

namespace stridecheck::tensor {

/// PyTorch's rule: a tensor of rank 0 counts only where it is a float among integers.
class Promotion {
 public:
  void add(const Tensor& tensor);
  /// Any float, where the others are integers, makes the result f32.
  void add_float() { needs_float_ = true; }
  DType result() const;

 private:
  std::optional<DType> of_arrays_;
  std::optional<DType> of_scalars_;
  bool needs_float_ = false;
};

struct Request {
  OpId op;
  const Tensor* out;                      ///< Null to have one made.
  std::span<const Tensor* const> inputs;  ///< In the table's order, with null for one that is left out.
  Attributes attributes = {};
  bool has_float_scalar = false;
};

/// On the CPU, with an `out` and with one dtype throughout, this allocates nothing for up to three inputs.
Tensor dispatch(const Request& request);

}  // namespace stridecheck::tensor
