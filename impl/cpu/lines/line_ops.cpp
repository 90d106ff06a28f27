// rope, add_rms_norm and quantize.
#include "stridecheck/core/geometry.hpp"
#include "stridecheck/core/work.hpp"
#include "stridecheck/impl/cpu/engine.hpp"
#include "stridecheck/impl/cpu/families.hpp"
#include "stridecheck/impl/cpu/lines/line_engine.hpp"

namespace stridecheck::cpu {
namespace {

template <class T>
void fill_weights(const Call& call, T* weights, const Options& options) {
  const Index length = call.out.shape.back();
  if (call.inputs.size() > 2) {
    copy(dense_view(weights, compute_type(call.dtype()), {length}), call.inputs[2], options);
  } else {
    std::fill_n(weights, length, 1);
  }
  const auto offset = static_cast<T>(call.attributes.weight_offset);
  for (Index i = 0; i < length && offset != 0; ++i) weights[i] += offset;
}

}  // namespace

void rope(const Call& call, const Options& options) {
  ContiguousLines contiguous(options);
  const std::array views{contiguous.output(call.out), contiguous.input(call.inputs[0]),
                         contiguous.input(call.inputs[1]), contiguous.input(call.inputs[2])};
  const plan::Lines lines = plan::lines_of(views, call.out.rank() - 1);
  const Rotation rotation{views[2].shape.back(), call.attributes.pairs, call.typing().is_mixed()};
  const Index length = call.out.shape.back();
  const Index traffic = 2 * stored_bytes(call.out);
  const bool stream =
      streams_lines(lines, 0, (length | rotation.pairs) * call.out.element_bytes(), traffic, options);
  const auto kernel = line_kernels(options.instruction_set, call.dtype()).rotate;
  share_lines(lines, length, stream, 2 * traffic, options,
              [&](Runs runs) { runs([&](const LineRun& run) { kernel(run, rotation); }); });
  contiguous.finish();
}

void add_rms_norm(const Call& call, const Options& options) {
  ContiguousLines contiguous(options);
  const std::array views{contiguous.output(call.out), contiguous.output(call.output(1)),
                         contiguous.input(call.inputs[0]), contiguous.input(call.inputs[1])};
  const plan::Lines lines = plan::lines_of(views, call.out.rank() - 1);
  const Index length = call.out.shape.back();
  const Index line_bytes = length * call.out.element_bytes();
  Workspace shared;
  std::byte* const weights = shared.take(length * bytes_of(compute_type(call.dtype())));
  if (call.dtype() == DType::f64) {
    fill_weights(call, reinterpret_cast<double*>(weights), options);
  } else {
    fill_weights(call, reinterpret_cast<float*>(weights), options);
  }
  const Index traffic = 4 * stored_bytes(call.out);
  const bool stream = streams_lines(lines, 0, line_bytes, traffic, options) &&
                      streams_lines(lines, 1, line_bytes, traffic, options);
  const auto kernel = line_kernels(options.instruction_set, call.dtype()).add_rms_norm;
  share_lines(lines, length, stream, traffic, options, [&](Runs runs) {
    Workspace own;
    std::byte* const spare = own.take(line_bytes);
    runs([&](const LineRun& run) { kernel(run, weights, call.attributes.eps, spare); });
  });
  contiguous.finish();
}

void quantize(const Call& call, const Options& options) {
  ContiguousLines contiguous(options);
  const Index group = group_size(call);
  const plan::Lines lines =
      plan::groups_of(contiguous.input(call.inputs[0]), contiguous.output(call.out), call.output(1), group);
  const Index traffic = stored_bytes(call.out) * (1 + bytes_of(call.dtype()));
  const auto kernel = line_kernels(options.instruction_set, call.dtype()).quantize;
  share_lines(lines, group, streams_lines(lines, 1, group, traffic, options), 3 * traffic, options,
              [&](Runs runs) { runs([&](const LineRun& run) { kernel(run, call.attributes.to); }); });
  contiguous.finish();
}

}  // namespace stridecheck::cpu
