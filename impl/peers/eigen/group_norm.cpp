#include "stridecheck/core/host_backend.hpp"
#include "stridecheck/impl/peers/eigen/tensors.hpp"
#include "stridecheck/impl/plan/boxes.hpp"

namespace stridecheck::eigen {
namespace {

/// `x` and `out` are [samples, channels, space], and both contiguous along space or along channels.
template <class T>
class GroupNorm {
 public:
  using Wide = WideOf<T>;

  GroupNorm(const Call& call, const View& x, const View& out)
      : call_(call),
        x_(x),
        out_(out),
        size_(x.shape[1] / call.attributes.groups),
        count_(static_cast<Wide>(size_ * x.shape[2])),
        weight_(parameter("weight", 1)),
        bias_(parameter("bias", 0)) {}

  void one_group(Index sample, Index group) const {
    const Index space = x_.shape[2];
    const auto channel = [&](Index c) { return widened<T>(at(x_, sample, group * size_ + c, 0), space); };
    Wide mean = 0;
    Wide squares = 0;
    for (Index c = 0; c < size_; ++c) mean += channel(c).sum();
    mean /= count_;
    for (Index c = 0; c < size_; ++c) squares += (channel(c) - mean).square().sum();
    const Wide factor = norm_factor(squares / count_, call_.attributes);
    for (Index c = 0, index = group * size_; c < size_; ++c, ++index) {
      store_narrowed<T>(at(out_, sample, index, 0),
                        (channel(c) - mean) * (factor * weight_[index]) + bias_[index]);
    }
  }

  void channels_last(Index sample) const {
    const Index channels = x_.shape[1];
    const auto pixel = [&](Index s) { return widened<T>(at(x_, sample, 0, s), channels); };
    Vector<Wide> mean = Vector<Wide>::Zero(channels);
    Vector<Wide> factor = mean;
    for (Index s = 0; s < x_.shape[2]; ++s) mean += pixel(s);
    for (Index c = 0; c < channels; c += size_) {
      mean.segment(c, size_).setConstant(mean.segment(c, size_).sum() / count_);
    }
    for (Index s = 0; s < x_.shape[2]; ++s) factor += (pixel(s) - mean).square();
    for (Index c = 0; c < channels; c += size_) {
      factor.segment(c, size_).setConstant(
          norm_factor(factor.segment(c, size_).sum() / count_, call_.attributes));
    }
    factor *= weight_;
    for (Index s = 0; s < x_.shape[2]; ++s) {
      store_narrowed<T>(at(out_, sample, 0, s), (pixel(s) - mean) * factor + bias_);
    }
  }

 private:
  static std::byte* at(const View& view, Index sample, Index channel, Index place) {
    return view.bytes() + (sample * view.strides[0] + channel * view.strides[1] + place * view.strides[2]) *
                              view.element_bytes();
  }

  Vector<Wide> parameter(std::string_view name, Wide absent) const {
    const View* given = call_.find_input(name);
    if (given == nullptr) return Vector<Wide>::Constant(x_.shape[1], absent);
    return strided<T>({{given->bytes()}, {given->strides[0]}, x_.shape[1]}, 0).template cast<Wide>();
  }

  const Call& call_;
  View x_;
  View out_;
  Index size_;
  Wide count_;
  Vector<Wide> weight_;
  Vector<Wide> bias_;
};

}  // namespace

void group_norm(const Call& call, const Context& context) {
  const Dims& given = call.out.shape;
  const Dims shape{given[0], given[1], call.out.count() / given[0] / given[1]};
  const std::optional<View> out = plan::view_as(call.out, shape);
  const int fastest = shape[2] > 1 && out && out->strides[2] == 1 ? 2 : 1;
  if (!out || (out->strides[fastest] != 1 && shape[fastest] > 1)) {
    throw Unsupported("out is contiguous along neither space nor channels");
  }
  View x = plan::view_as(call.inputs.front(), shape).value_or(*out);
  if (x.data == out->data || x.strides[fastest] != 1) {
    if (call.inputs.front().data != out->data) {
      copy(plan::nest_of(std::array{call.out, call.inputs.front()}), context);
    }
    x = *out;
  }
  with_float_type(call.dtype(), [&]<class T>(T) {
    const GroupNorm<T> norm(call, x, *out);
    const Index groups = fastest == 2 ? call.attributes.groups : 1;
    in_shares(shape[0] * groups, 1, x.count(), context, [&](Index first, Index last) {
      for (Index i = first; i < last; ++i) {
        if (fastest == 2) {
          norm.one_group(i / groups, i % groups);
        } else {
          norm.channels_last(i);
        }
      }
    });
  });
}

}  // namespace stridecheck::eigen
