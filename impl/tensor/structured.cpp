// The ops that move or combine elements along axes.
#include "stridecheck/core/row_axes.hpp"
#include "stridecheck/core/validate.hpp"
#include "stridecheck/impl/tensor/dispatch.hpp"

namespace stridecheck::tensor {
namespace {

using detail::run;

const Tensor* pointer_to(Optional tensor) { return tensor ? &*tensor : nullptr; }

template <class Field, class Value>
Attributes with(Field Attributes::* field, const Value& value, Attributes attributes = {}) {
  attributes.*field = value;
  return attributes;
}

Attributes of_norm(int axis, NormOptions options) {
  return with(&Attributes::axis, axis,
              with(&Attributes::eps, options.eps, with(&Attributes::eps_on, options.eps_on)));
}

Tensor joined(const Tensor* out, const std::vector<Tensor>& xs, int axis) {
  std::vector<const Tensor*> inputs;
  for (const Tensor& x : xs) inputs.push_back(&x);
  return dispatch({OpId::cat, out, inputs, with(&Attributes::axis, axis)});
}

Attributes of_reduction(const Dims& axes, Index correction) {
  return with(&Attributes::correction, correction,
              with(&Attributes::axes, axes.empty() ? std::nullopt : std::optional(axes)));
}

Tensor reduce(OpId op, const Tensor& x, const Dims& axes, Reduced form, Index correction = 1) {
  const Attributes attributes = of_reduction(axes, correction);
  Tensor result = run(op, nullptr, {&x}, attributes);
  if (form == Reduced::expanded) return result.expand(x.shape());
  const RowAxes reduced(op_of(op), attributes, x.rank());
  for (int axis = x.rank() - 1; form == Reduced::dropped && axis >= 0; --axis) {
    if (reduced.has(axis)) result = result.squeeze(axis);
  }
  return result;
}

void reduce_out(OpId op, Tensor out, const Tensor& x, const Dims& axes, Index correction = 1) {
  Call call(op, {}, {&x.as_view(), 1});
  call.attributes = of_reduction(axes, correction);
  infer_shape(call);
  const RowAxes reduced(op_of(op), call.attributes, x.rank());
  const bool dropped = out.rank() == (axes.empty() ? 0 : x.rank() - axes.size());
  for (int axis = 0; dropped && axis < x.rank(); ++axis) {
    if (reduced.has(axis)) out = out.unsqueeze(axis);
  }
  run(op, &out, {&x}, call.attributes);
}

Tensor multiply(const Tensor* out, const Tensor& a, const Tensor& b, Number alpha, Number beta) {
  const std::array inputs{&a, &b};
  return dispatch({OpId::matmul, out, inputs,
                   with(&Attributes::alpha, alpha.value, with(&Attributes::beta, beta.value)),
                   alpha.is_float || beta.is_float});
}

}  // namespace

void permute_out(const Tensor& out, const Tensor& x, const Dims& order) {
  run(OpId::permute, &out, {&x}, with(&Attributes::order, order));
}
void reshape_out(const Tensor& out, const Tensor& x) {
  run(OpId::reshape, &out, {&x}, with(&Attributes::shape, out.shape()));
}
Tensor tile(const Tensor& x, const Dims& repeats) {
  return run(OpId::tile, nullptr, {&x}, with(&Attributes::repeats, repeats));
}
void tile_out(const Tensor& out, const Tensor& x, const Dims& repeats) {
  run(OpId::tile, &out, {&x}, with(&Attributes::repeats, repeats));
}
Tensor cat(const std::vector<Tensor>& xs, int axis) { return joined(nullptr, xs, axis); }
void cat_out(const Tensor& out, const std::vector<Tensor>& xs, int axis) { joined(&out, xs, axis); }

Tensor sum(const Tensor& x, const Dims& axes, Reduced form) { return reduce(OpId::sum, x, axes, form); }
Tensor mean(const Tensor& x, const Dims& axes, Reduced form) { return reduce(OpId::mean, x, axes, form); }
Tensor var(const Tensor& x, const Dims& axes, Reduced form, Index correction) {
  return reduce(OpId::var, x, axes, form, correction);
}
Tensor stddev(const Tensor& x, const Dims& axes, Reduced form, Index correction) {
  return reduce(OpId::std, x, axes, form, correction);
}
void sum_out(const Tensor& out, const Tensor& x, const Dims& axes) { reduce_out(OpId::sum, out, x, axes); }
void mean_out(const Tensor& out, const Tensor& x, const Dims& axes) { reduce_out(OpId::mean, out, x, axes); }
void var_out(const Tensor& out, const Tensor& x, const Dims& axes, Index correction) {
  reduce_out(OpId::var, out, x, axes, correction);
}
void stddev_out(const Tensor& out, const Tensor& x, const Dims& axes, Index correction) {
  reduce_out(OpId::std, out, x, axes, correction);
}

Tensor softmax(const Tensor& x, int axis) {
  return run(OpId::softmax, nullptr, {&x}, with(&Attributes::axis, axis));
}
void softmax_out(const Tensor& out, const Tensor& x, int axis) {
  run(OpId::softmax, &out, {&x}, with(&Attributes::axis, axis));
}
const Tensor& Tensor::softmax_(int axis) const {
  softmax_out(*this, *this, axis);
  return *this;
}

Tensor layer_norm(const Tensor& x, Optional weight, Optional bias, int axis, NormOptions options) {
  return run(OpId::layer_norm, nullptr, {&x, pointer_to(weight), pointer_to(bias)}, of_norm(axis, options));
}
void layer_norm_out(const Tensor& out, const Tensor& x, Optional weight, Optional bias, int axis,
                    NormOptions options) {
  run(OpId::layer_norm, &out, {&x, pointer_to(weight), pointer_to(bias)}, of_norm(axis, options));
}
const Tensor& Tensor::layer_norm_(Optional weight, Optional bias, int axis, NormOptions options) const {
  layer_norm_out(*this, *this, weight, bias, axis, options);
  return *this;
}

Tensor rms_norm(const Tensor& x, Optional weight, int axis, double eps) {
  return run(OpId::rms_norm, nullptr, {&x, pointer_to(weight)}, of_norm(axis, {eps}));
}
void rms_norm_out(const Tensor& out, const Tensor& x, Optional weight, int axis, double eps) {
  run(OpId::rms_norm, &out, {&x, pointer_to(weight)}, of_norm(axis, {eps}));
}
const Tensor& Tensor::rms_norm_(Optional weight, int axis, double eps) const {
  rms_norm_out(*this, *this, weight, axis, eps);
  return *this;
}

Tensor group_norm(const Tensor& x, Index groups, Optional weight, Optional bias, NormOptions options) {
  return run(OpId::group_norm, nullptr, {&x, pointer_to(weight), pointer_to(bias)},
             with(&Attributes::groups, groups, of_norm(-1, options)));
}
void group_norm_out(const Tensor& out, const Tensor& x, Index groups, Optional weight, Optional bias,
                    NormOptions options) {
  run(OpId::group_norm, &out, {&x, pointer_to(weight), pointer_to(bias)},
      with(&Attributes::groups, groups, of_norm(-1, options)));
}
const Tensor& Tensor::group_norm_(Index groups, Optional weight, Optional bias, NormOptions options) const {
  group_norm_out(*this, *this, groups, weight, bias, options);
  return *this;
}

Tensor matmul(const Tensor& a, const Tensor& b, Number alpha) { return multiply(nullptr, a, b, alpha, 0); }
void matmul_out(const Tensor& out, const Tensor& a, const Tensor& b, Number alpha, Number beta) {
  multiply(&out, a, b, alpha, beta);
}
Tensor linear(const Tensor& x, const Tensor& weight, Optional bias) {
  return run(OpId::linear, nullptr, {&x, &weight, pointer_to(bias)});
}
void linear_out(const Tensor& out, const Tensor& x, const Tensor& weight, Optional bias) {
  run(OpId::linear, &out, {&x, &weight, pointer_to(bias)});
}

}  // namespace stridecheck::tensor
