// The ops of docs/ops.md. Each makes its result, or with _out writes it into its first argument, which
// may overlap the inputs in any way. The forms that work in place are members of Tensor.
#pragma once

#include <span>

#include "stridecheck/impl/tensor/make.hpp"

#pragma GCC visibility push(default)
namespace stridecheck::tensor {

/// What two tensors of rank 1 or more are computed in.
DType promoted(DType a, DType b);

namespace detail {

/// A null `out` is made. A null input is an optional one that is left out.
Tensor run(OpId op, const Tensor* out, std::initializer_list<const Tensor*> inputs,
           const Attributes& attributes = {});
Tensor binary(OpId op, const Tensor* out, const Tensor& a, const Tensor& b, int axis);
Tensor with_scalar(OpId op, const Tensor* out, const Tensor& x, Number value);
Tensor scalar_first(OpId op, Number value, const Tensor& x);

}  // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and operators.
#define SC_BINARY(name, symbol, compound)                                                             \
  inline Tensor name(const Tensor& a, const Tensor& b, int axis = -1) {                               \
    return detail::binary(OpId::name, nullptr, a, b, axis);                                           \
  }                                                                                                   \
  inline Tensor name(const Tensor& x, Number value) {                                                 \
    return detail::with_scalar(OpId::name##_scalar, nullptr, x, value);                               \
  }                                                                                                   \
  inline void name##_out(const Tensor& out, const Tensor& a, const Tensor& b, int axis = -1) {        \
    detail::binary(OpId::name, &out, a, b, axis);                                                     \
  }                                                                                                   \
  inline void name##_out(const Tensor& out, const Tensor& x, Number value) {                          \
    detail::with_scalar(OpId::name##_scalar, &out, x, value);                                         \
  }                                                                                                   \
  inline Tensor operator symbol(const Tensor& a, const Tensor& b) { return name(a, b); }              \
  inline Tensor operator symbol(const Tensor& x, Number value) { return name(x, value); }             \
  inline Tensor operator symbol(Number value, const Tensor& x) {                                      \
    return detail::scalar_first(OpId::name, value, x);                                                \
  }                                                                                                   \
  inline const Tensor& operator compound(const Tensor & a, const Tensor & b) { return a.name##_(b); } \
  inline const Tensor& operator compound(const Tensor & x, Number value) { return x.name##_(value); }

SC_BINARY(add, +, +=)
SC_BINARY(sub, -, -=)
SC_BINARY(mul, *, *=)
SC_BINARY(div, /, /=)
#undef SC_BINARY

#define SC_UNARY(name)                                                                   \
  inline Tensor name(const Tensor& x) { return detail::run(OpId::name, nullptr, {&x}); } \
  inline void name##_out(const Tensor& out, const Tensor& x) { detail::run(OpId::name, &out, {&x}); }

SC_UNARY(neg)
SC_UNARY(square)
SC_UNARY(relu)
SC_UNARY(sqrt)
SC_UNARY(exp)
SC_UNARY(sigmoid)
SC_UNARY(silu)
SC_UNARY(gelu)
SC_UNARY(gelu_tanh)
#undef SC_UNARY
// NOLINTEND(bugprone-macro-parentheses)

inline Tensor operator-(const Tensor& x) { return neg(x); }

/// outer(base, inner(a, b)), or outer(base, inner(x)).
Tensor fuse(OpId outer, OpId inner, const Tensor& base, const Tensor& a, const Tensor& b);
Tensor fuse(OpId outer, OpId inner, const Tensor& base, const Tensor& x);
void fuse_out(const Tensor& out, OpId outer, OpId inner, const Tensor& base, const Tensor& a,
              const Tensor& b);
void fuse_out(const Tensor& out, OpId outer, OpId inner, const Tensor& base, const Tensor& x);

#define SC_FUSED(outer, inner)                                                              \
  inline Tensor outer##_##inner(const Tensor& base, const Tensor& a, const Tensor& b) {     \
    return fuse(OpId::outer, OpId::inner, base, a, b);                                      \
  }                                                                                         \
  inline void outer##_##inner##_out(const Tensor& out, const Tensor& base, const Tensor& a, \
                                    const Tensor& b) {                                      \
    fuse_out(out, OpId::outer, OpId::inner, base, a, b);                                    \
  }

SC_FUSED(add, mul)
SC_FUSED(add, div)
SC_FUSED(sub, mul)
SC_FUSED(sub, div)
#undef SC_FUSED

// copy, cast and fill are Tensor's clone, to, copy_ and fill_, and its permute and reshape make views.
void permute_out(const Tensor& out, const Tensor& x, const Dims& order);
/// Into the shape of `out`.
void reshape_out(const Tensor& out, const Tensor& x);
Tensor tile(const Tensor& x, const Dims& repeats);
void tile_out(const Tensor& out, const Tensor& x, const Dims& repeats);
Tensor cat(const std::vector<Tensor>& xs, int axis = 0);
void cat_out(const Tensor& out, const std::vector<Tensor>& xs, int axis = 0);

/// What becomes of the axes that a reduction is over. `expanded` is a view in the input's shape.
enum class Reduced : std::uint8_t { dropped, kept, expanded };

// No axes means all of them. `out` may have them dropped or kept.
Tensor sum(const Tensor& x, const Dims& axes = {}, Reduced form = Reduced::dropped);
Tensor mean(const Tensor& x, const Dims& axes = {}, Reduced form = Reduced::dropped);
Tensor var(const Tensor& x, const Dims& axes = {}, Reduced form = Reduced::dropped, Index correction = 1);
/// The op `std`, under a name that does not collide with the namespace.
Tensor stddev(const Tensor& x, const Dims& axes = {}, Reduced form = Reduced::dropped, Index correction = 1);
void sum_out(const Tensor& out, const Tensor& x, const Dims& axes = {});
void mean_out(const Tensor& out, const Tensor& x, const Dims& axes = {});
void var_out(const Tensor& out, const Tensor& x, const Dims& axes = {}, Index correction = 1);
void stddev_out(const Tensor& out, const Tensor& x, const Dims& axes = {}, Index correction = 1);

Tensor softmax(const Tensor& x, int axis = -1);
Tensor layer_norm(const Tensor& x, Optional weight = {}, Optional bias = {}, int axis = -1,
                  NormOptions options = {});
Tensor rms_norm(const Tensor& x, Optional weight = {}, int axis = -1, double eps = NormOptions{}.eps);
Tensor group_norm(const Tensor& x, Index groups, Optional weight = {}, Optional bias = {},
                  NormOptions options = {});
void softmax_out(const Tensor& out, const Tensor& x, int axis = -1);
void layer_norm_out(const Tensor& out, const Tensor& x, Optional weight = {}, Optional bias = {},
                    int axis = -1, NormOptions options = {});
void rms_norm_out(const Tensor& out, const Tensor& x, Optional weight = {}, int axis = -1,
                  double eps = NormOptions{}.eps);
void group_norm_out(const Tensor& out, const Tensor& x, Index groups, Optional weight = {},
                    Optional bias = {}, NormOptions options = {});

Tensor matmul(const Tensor& a, const Tensor& b, Number alpha = 1);
/// out = alpha * a * b + beta * out
void matmul_out(const Tensor& out, const Tensor& a, const Tensor& b, Number alpha = 1, Number beta = 0);
Tensor linear(const Tensor& x, const Tensor& weight, Optional bias = {});
void linear_out(const Tensor& out, const Tensor& x, const Tensor& weight, Optional bias = {});

}  // namespace stridecheck::tensor
#pragma GCC visibility pop
