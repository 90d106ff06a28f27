#include "stridecheck/impl/tensor/transformer.hpp"

#include "stridecheck/core/validate.hpp"
#include "stridecheck/impl/tensor/devices.hpp"

namespace stridecheck::tensor {
namespace {

/// One call on tensors as they are.
class Unpromoted {
 public:
  /// An input that is null is left out. Such inputs come last.
  Unpromoted(OpId op, std::initializer_list<const Tensor*> inputs) : call_(op, {}) {
    for (const Tensor* input : inputs) {
      if (input != nullptr) tensors_.push_back(*input);
    }
    input_count_ = tensors_.size();
  }

  template <class Field, class Value>
  Unpromoted& with(Field Attributes::* field, const Value& value) {
    call_.attributes.*field = value;
    return *this;
  }

  void into(std::initializer_list<Tensor> outputs) {
    tensors_.resize(input_count_);
    tensors_.insert(tensors_.end(), outputs);
    bind();
    for (std::size_t i = 0; i < tensors_.size(); ++i) {
      if (tensors_[i].device() == device()) continue;
      refuse("{}: {} is on {}, but {} is on {}; move one with to()", call_.op->name, call_.operand_name(0),
             name_of(device()), call_.operand_name(i), name_of(tensors_[i].device()));
    }
    execute(device(), call_);
  }

  Tensor make(DType dtype) {
    Tensor out = shaped({dtype}).front();
    into({out});
    return out;
  }

  std::pair<Tensor, Tensor> make(DType first, DType second) {
    const std::vector<Tensor> outputs = shaped({first, second});
    into({outputs[0], outputs[1]});
    return {outputs[0], outputs[1]};
  }

 private:
  Device device() const { return tensors_.front().device(); }

  void bind(std::initializer_list<DType> unmade = {}) {
    views_.clear();
    for (const Tensor& tensor : tensors_) views_.push_back(tensor.as_view());
    for (const DType dtype : unmade) views_.push_back(dense_view(nullptr, dtype, {}));
    const Signature& signature = *call_.op->signature;
    std::vector<std::string_view> names;
    for (std::size_t i = 0; i < views_.size(); ++i) {
      names.push_back((i < input_count_ ? signature.inputs[i] : signature.outputs[i - input_count_]).name);
    }
    call_.omitted = omitted_operands(*call_.op, names);
    call_.inputs = std::span(views_).first(input_count_);
    call_.out = views_[input_count_];
    call_.more_outputs = std::span(views_).subspan(input_count_ + 1);
  }

  std::vector<Tensor> shaped(std::initializer_list<DType> dtypes) {
    bind(dtypes);
    std::vector<Tensor> outputs;
    for (const DType dtype : dtypes)
      outputs.push_back(empty(infer_shape(call_, outputs.size()), dtype, device()));
    return outputs;
  }

  Call call_;
  std::vector<Tensor> tensors_;
  std::vector<View> views_;
  std::size_t input_count_;
};

const Tensor* if_there(Optional tensor) { return tensor ? &*tensor : nullptr; }

Unpromoted attending(const Tensor& q, const Tensor& k, const Tensor& v, const AttentionOptions& options) {
  return Unpromoted(OpId::attention, {&q, &k, &v, if_there(options.mask)})
      .with(&Attributes::scale, options.scale)
      .with(&Attributes::causal, options.causal)
      .with(&Attributes::window_left, options.window_left)
      .with(&Attributes::window_right, options.window_right)
      .with(&Attributes::softcap, options.softcap);
}

Unpromoted normalising(const Tensor& x, const Tensor& residual, Optional weight, double eps, double offset) {
  return Unpromoted(OpId::add_rms_norm, {&x, &residual, if_there(weight)})
      .with(&Attributes::eps, eps)
      .with(&Attributes::weight_offset, offset);
}

Unpromoted loss(const Tensor& x, const Tensor& target, Index ignored, double smoothing) {
  return Unpromoted(OpId::cross_entropy, {&x, &target})
      .with(&Attributes::ignore_index, ignored)
      .with(&Attributes::smoothing, smoothing);
}

Unpromoted along(OpId op, std::initializer_list<const Tensor*> inputs, int axis) {
  return Unpromoted(op, inputs).with(&Attributes::axis, axis);
}

Unpromoted quantizing(const Tensor& x, DType to, std::optional<Index> group) {
  return Unpromoted(OpId::quantize, {&x}).with(&Attributes::to, to).with(&Attributes::group, group);
}

}  // namespace

Tensor attention(const Tensor& q, const Tensor& k, const Tensor& v, const AttentionOptions& options) {
  return attending(q, k, v, options).make(q.dtype());
}

void attention_out(const Tensor& out, const Tensor& q, const Tensor& k, const Tensor& v,
                   const AttentionOptions& options, Optional lse) {
  lse ? attending(q, k, v, options).into({out, *lse}) : attending(q, k, v, options).into({out});
}

Tensor rope(const Tensor& x, const Tensor& cos, const Tensor& sin, Pairs pairs) {
  return Unpromoted(OpId::rope, {&x, &cos, &sin}).with(&Attributes::pairs, pairs).make(x.dtype());
}

void rope_out(const Tensor& out, const Tensor& x, const Tensor& cos, const Tensor& sin, Pairs pairs) {
  Unpromoted(OpId::rope, {&x, &cos, &sin}).with(&Attributes::pairs, pairs).into({out});
}

Tensor glu(const Tensor& gate, const Tensor& up, OpId act) {
  return Unpromoted(OpId::glu, {&gate, &up}).with(&Attributes::act, act).make(gate.dtype());
}

void glu_out(const Tensor& out, const Tensor& gate, const Tensor& up, OpId act) {
  Unpromoted(OpId::glu, {&gate, &up}).with(&Attributes::act, act).into({out});
}

std::pair<Tensor, Tensor> add_rms_norm(const Tensor& x, const Tensor& residual, Optional weight, double eps,
                                       double weight_offset) {
  return normalising(x, residual, weight, eps, weight_offset).make(x.dtype(), x.dtype());
}

void add_rms_norm_out(const Tensor& out, const Tensor& total, const Tensor& x, const Tensor& residual,
                      Optional weight, double eps, double weight_offset) {
  normalising(x, residual, weight, eps, weight_offset).into({out, total});
}

Tensor log_softmax(const Tensor& x, int axis) { return along(OpId::log_softmax, {&x}, axis).make(x.dtype()); }

void log_softmax_out(const Tensor& out, const Tensor& x, int axis) {
  along(OpId::log_softmax, {&x}, axis).into({out});
}

Tensor cross_entropy(const Tensor& x, const Tensor& target, Index ignore_index, double smoothing) {
  return loss(x, target, ignore_index, smoothing).make(DType::f32);
}

void cross_entropy_out(const Tensor& out, const Tensor& x, const Tensor& target, Index ignore_index,
                       double smoothing) {
  loss(x, target, ignore_index, smoothing).into({out});
}

std::pair<Tensor, Tensor> topk(const Tensor& x, Index k, int axis) {
  return along(OpId::topk, {&x}, axis).with(&Attributes::k, k).make(x.dtype(), DType::i64);
}

void topk_out(const Tensor& out, const Tensor& index, const Tensor& x, Index k, int axis) {
  along(OpId::topk, {&x}, axis).with(&Attributes::k, k).into({out, index});
}

Tensor gather(const Tensor& x, const Tensor& index, int axis) {
  return along(OpId::gather, {&x, &index}, axis).make(x.dtype());
}

void gather_out(const Tensor& out, const Tensor& x, const Tensor& index, int axis) {
  along(OpId::gather, {&x, &index}, axis).into({out});
}

Tensor scatter_add(const Tensor& base, const Tensor& index, const Tensor& x, int axis) {
  Tensor out = base.clone();
  scatter_add_out(out, index, x, axis);
  return out;
}

void scatter_add_out(const Tensor& out, const Tensor& index, const Tensor& x, int axis) {
  along(OpId::scatter_add, {&index, &x}, axis).into({out});
}

std::pair<Tensor, Tensor> quantize(const Tensor& x, DType to, std::optional<Index> group) {
  return quantizing(x, to, group).make(to, DType::f32);
}

void quantize_out(const Tensor& out, const Tensor& scale, const Tensor& x, std::optional<Index> group) {
  quantizing(x, out.dtype(), group).into({out, scale});
}

Tensor scaled_matmul(const Tensor& a, const Tensor& b, const Tensor& a_scale, const Tensor& b_scale,
                     Optional bias, DType to) {
  return Unpromoted(OpId::scaled_matmul, {&a, &b, &a_scale, &b_scale, if_there(bias)}).make(to);
}

void scaled_matmul_out(const Tensor& out, const Tensor& a, const Tensor& b, const Tensor& a_scale,
                       const Tensor& b_scale, Optional bias) {
  Unpromoted(OpId::scaled_matmul, {&a, &b, &a_scale, &b_scale, if_there(bias)}).into({out});
}

}  // namespace stridecheck::tensor
