// rope, add_rms_norm, cross_entropy and quantize, and scaled_matmul's dequantizing.
#include "stridecheck/impl/cuda/families.hpp"
#include "stridecheck/impl/cuda/kernels/kernels.hpp"
#include "stridecheck/impl/cuda/kernels/lines.cuh"

namespace stridecheck::cuda {

/// out, x, cos, sin
template <class E>
struct Rotating {
  __device__ void operator()(const Line& line) const {
    line.for_each(pairs, [&](Index i) {
      const Index first = is_interleaved ? 2 * i : i;
      const Index second = first + (is_interleaved ? 1 : pairs);
      const auto a = E::load(line.at(1, first));
      const auto b = E::load(line.at(1, second));
      const auto cosine = E::load_total(line.at(2, i), has_wide_angles);
      const auto sine = E::load_total(line.at(3, i), has_wide_angles);
      E::store(line.at(0, first), fma(-b, sine, a * cosine));
      E::store(line.at(0, second), fma(a, sine, b * cosine));
    });
    line.for_each(line.length - 2 * pairs, [&](Index i) {
      using Bits = typename E::Bits;
      *reinterpret_cast<Bits*>(line.at(0, 2 * pairs + i)) =
          *reinterpret_cast<const Bits*>(line.at(1, 2 * pairs + i));
    });
  }

  Index pairs;
  bool is_interleaved;
  bool has_wide_angles;
};

/// out, total, x, residual. A thread writes only what it alone reads, so it may work in place.
template <class E>
struct AddingAndNormalising {
  using T = typename E::Compute;

  __device__ void operator()(const Line& line) const {
    const auto total = [&](Index i) {
      return E::value(E::bits(E::load(line.at(2, i)) + E::load(line.at(3, i))));
    };
    const T squares = line.sum<T>([&](Index i) { return total(i) * total(i); });
    const T factor = 1 / sqrt(squares / static_cast<T>(line.length) + eps);
    line.for_each(line.length, [&](Index i) {
      const T value = total(i);
      const T own = weight != nullptr ? E::load_total(weight + i * weight_step, has_wide_weight) : 1;
      E::store(line.at(1, i), value);
      E::store(line.at(0, i), value * factor * (own + offset));
    });
  }

  const std::byte* weight;
  Index weight_step;
  bool has_wide_weight;
  T eps;
  T offset;
};

/// x, target, out. A target that is out of range gives NaN.
template <class E>
struct TakingLoss {
  using T = typename E::Compute;

  __device__ void operator()(const Line& line) const {
    const auto x = [&](Index i) { return E::load(line.at(0, i)); };
    const T top = line.largest<T>(x);
    T loss = log(line.sum<T>([&](Index i) { return exp(x(i) - top); }));
    if (smoothing > 0)
      loss += smoothing * line.sum<T>([&](Index i) { return top - x(i); }) / static_cast<T>(line.length);
    if (!line.is_leader()) return;
    const Index target = load_index(line.at(1, 0), has_wide_targets);
    if (target < 0 || target >= line.length) {
      loss = NAN;
    } else if (smoothing < 1) {
      loss += (1 - smoothing) * (top - x(target));
    }
    Element<DType::f32>::store(line.at(2, 0), target == ignored ? 0 : loss);
  }

  Index ignored;
  T smoothing;
  bool has_wide_targets;
};

/// x, out, scale
template <class E>
struct Quantizing {
  __device__ void operator()(const Line& line) const {
    const float scale = line.largest<float>([&](Index i) { return fabsf(E::load(line.at(0, i))); }) / largest;
    if (line.is_leader()) Element<DType::f32>::store(line.at(2, 0), scale);
    line.for_each(line.length, [&](Index i) {
      const float x = E::load(line.at(0, i));
      const float value = x == 0 ? 0 : fminf(fmaxf(x / scale, -largest), largest);
      if (to == DType::i8) {
        Element<DType::i8>::store(line.at(1, i), static_cast<int>(rintf(value)));
      } else if (to == DType::e4m3) {
        Element<DType::e4m3>::store(line.at(1, i), value);
      } else {
        Element<DType::e5m2>::store(line.at(1, i), value);
      }
    });
  }

  DType to;
  float largest;
};

/// to, from. The lines are the rows of the scales too.
template <class E>
struct Dequantizing {
  __device__ void operator()(const Line& line) const {
    line.for_each(line.length, [&](Index i) {
      const std::byte* scale = scales.origin + line.number / block_lines * scales.row_bytes +
                               i / block_length * scales.column_bytes;
      Element<DType::f32>::store(
          line.at(0, i), static_cast<float>(E::load(line.at(1, i))) * Element<DType::f32>::load(scale));
    });
  }

  plan::Matrix scales;
  Index block_lines;
  Index block_length;
};

void rope(const Call& call, const Context& context) {
  const plan::Lines lines = plan::lines_of(
      std::array{call.out, call.inputs[0], call.inputs[1], call.inputs[2]}, call.out.rank() - 1);
  for_float(call.dtype(), [&]<class E>(E) {
    run_lines("rope", lines, call.out.shape.back(),
              Rotating<E>{call.inputs[1].shape.back(), call.attributes.pairs == Pairs::interleaved,
                          call.typing().is_mixed()},
              context);
  });
}

void add_rms_norm(const Call& call, const Context& context) {
  const plan::Lines lines = plan::lines_of(
      std::array{call.out, call.output(1), call.inputs[0], call.inputs[1]}, call.out.rank() - 1);
  const View weight = call.inputs.size() > 2 ? call.inputs[2] : View{};
  for_float(call.dtype(), [&]<class E>(E) {
    using T = typename E::Compute;
    const AddingAndNormalising<E> op{weight.bytes(), plan::stride_bytes(weight, 0), call.typing().is_mixed(),
                                     static_cast<T>(call.attributes.eps),
                                     static_cast<T>(call.attributes.weight_offset)};
    run_lines("add_rms_norm", lines, call.out.shape.back(), op, context);
  });
}

void cross_entropy(const Call& call, const Context& context) {
  const View& x = call.inputs[0];
  const plan::Lines lines = plan::lines_of(
      std::array{x, plan::with_unit_axis(call.inputs[1], 1), plan::with_unit_axis(call.out, 1)}, 1);
  for_float(call.dtype(), [&]<class E>(E) {
    const TakingLoss<E> op{call.attributes.ignore_index,
                           static_cast<typename E::Compute>(call.attributes.smoothing),
                           call.inputs[1].dtype == DType::i64};
    run_lines("cross_entropy", lines, x.shape[1], op, context);
  });
}

void quantize(const Call& call, const Context& context) {
  const Index group = group_size(call);
  const plan::Lines lines = plan::groups_of(call.inputs[0], call.out, call.output(1), group);
  for_one_of<DType::f16, DType::bf16, DType::f32>(call.dtype(), [&]<class E>(E) {
    run_lines("quantize", lines, group,
              Quantizing<E>{call.attributes.to, largest_quantized(call.attributes.to)}, context);
  });
}

void launch_dequantize(const View& to, const View& from, const BlockScales& scales, const Context& context) {
  const int axis = to.strides[1] == 1 ? 1 : 0;
  const plan::Matrix matrix{scales.view.bytes(), plan::stride_bytes(scales.view, 1 - axis),
                            plan::stride_bytes(scales.view, axis)};
  const std::array blocks{scales.block_rows, scales.block_columns};
  for_one_of<DType::i8, DType::e4m3, DType::e5m2>(from.dtype, [&]<class E>(E) {
    run_lines("dequantize", plan::lines_of(std::array{to, from}, axis), to.shape[axis],
              Dequantizing<E>{matrix, blocks[1 - axis], blocks[axis]}, context);
  });
}

}  // namespace stridecheck::cuda
