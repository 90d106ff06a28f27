// The ops of docs/transformer-ops.md. They promote no dtype. Each makes its results, or with _out writes them
// into its first arguments, which may overlap the inputs in any way.
#pragma once

#include <utility>

#include "stridecheck/impl/tensor/ops.hpp"

#pragma GCC visibility push(default)
namespace stridecheck::tensor {

struct AttentionOptions {
  std::optional<Tensor> mask = {};
  std::optional<double> scale = {};
  Causal causal = Causal::none;
  Index window_left = -1;
  Index window_right = -1;
  double softcap = 0;
};

Tensor attention(const Tensor& q, const Tensor& k, const Tensor& v, const AttentionOptions& options = {});
void attention_out(const Tensor& out, const Tensor& q, const Tensor& k, const Tensor& v,
                   const AttentionOptions& options = {}, Optional lse = {});

Tensor rope(const Tensor& x, const Tensor& cos, const Tensor& sin, Pairs pairs = Pairs::half);
void rope_out(const Tensor& out, const Tensor& x, const Tensor& cos, const Tensor& sin,
              Pairs pairs = Pairs::half);

Tensor glu(const Tensor& gate, const Tensor& up, OpId act = OpId::silu);
void glu_out(const Tensor& out, const Tensor& gate, const Tensor& up, OpId act = OpId::silu);

/// out and total.
std::pair<Tensor, Tensor> add_rms_norm(const Tensor& x, const Tensor& residual, Optional weight = {},
                                       double eps = NormOptions{}.eps, double weight_offset = 0);
void add_rms_norm_out(const Tensor& out, const Tensor& total, const Tensor& x, const Tensor& residual,
                      Optional weight = {}, double eps = NormOptions{}.eps, double weight_offset = 0);

Tensor log_softmax(const Tensor& x, int axis = -1);
void log_softmax_out(const Tensor& out, const Tensor& x, int axis = -1);

Tensor cross_entropy(const Tensor& x, const Tensor& target, Index ignore_index = -100, double smoothing = 0);
void cross_entropy_out(const Tensor& out, const Tensor& x, const Tensor& target, Index ignore_index = -100,
                       double smoothing = 0);

/// The values and their indices.
std::pair<Tensor, Tensor> topk(const Tensor& x, Index k = 1, int axis = -1);
void topk_out(const Tensor& out, const Tensor& index, const Tensor& x, Index k = 1, int axis = -1);

Tensor gather(const Tensor& x, const Tensor& index, int axis = 0);
void gather_out(const Tensor& out, const Tensor& x, const Tensor& index, int axis = 0);

Tensor scatter_add(const Tensor& base, const Tensor& index, const Tensor& x, int axis = 0);
/// Adds to `out`.
void scatter_add_out(const Tensor& out, const Tensor& index, const Tensor& x, int axis = 0);

/// out and scale.
std::pair<Tensor, Tensor> quantize(const Tensor& x, DType to, std::optional<Index> group = {});
void quantize_out(const Tensor& out, const Tensor& scale, const Tensor& x, std::optional<Index> group = {});

Tensor scaled_matmul(const Tensor& a, const Tensor& b, const Tensor& a_scale, const Tensor& b_scale,
                     Optional bias = {}, DType to = DType::f32);
void scaled_matmul_out(const Tensor& out, const Tensor& a, const Tensor& b, const Tensor& a_scale,
                       const Tensor& b_scale, Optional bias = {});

}  // namespace stridecheck::tensor
#pragma GCC visibility pop
