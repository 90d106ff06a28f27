#include <cmath>

#include "stridecheck/core/geometry.hpp"
#include "stridecheck/core/shape_checks.hpp"

namespace stridecheck {
namespace {

/// `form` has a letter for each axis, as in "[N,C]".
void require_form(const Call& call, std::size_t input, std::string_view form) {
  if (call.inputs[input].rank() == std::ranges::count(form, ',') + 1) return;
  refuse("{}: {} has shape {}, but must be {}", call.op->name, call.operand_name(input),
         to_string(call.inputs[input].shape), form);
}

void require_shape(const Call& call, std::size_t operand, const Dims& shape, std::size_t because_of) {
  if (call.operand(operand).shape == shape) return;
  refuse("{}: {} has shape {}, but {} of shape {} needs {}", call.op->name, call.operand_name(operand),
         to_string(call.operand(operand).shape), call.operand_name(because_of),
         to_string(call.operand(because_of).shape), to_string(shape));
}

void require_broadcast(const Call& call, std::size_t input, const Dims& shape) {
  if (broadcasts_to(call.inputs[input].shape, shape)) return;
  refuse("{}: {} of shape {} does not broadcast to {}", call.op->name, call.operand_name(input),
         to_string(call.inputs[input].shape), to_string(shape));
}

void require_value(const Call& call, std::string_view name, auto value, bool is_valid,
                   std::string_view rule) {
  if (!is_valid) refuse("{}: {}={}, but it must be {}", call.op->name, name, value, rule);
}

void require_something_to_index(const Call& call) {
  const IndexRange range(call);
  require_form(call, range.operand, "[n]");
  if (range.count > 0 || call.inputs[range.operand].count() == 0) return;
  refuse("{}: {} has nothing to index", call.op->name, call.operand_name(range.operand));
}

Dims with_extent(Dims shape, int axis, Index extent) {
  shape[axis] = extent;
  return shape;
}

}  // namespace

namespace shape_rule {

Dims attention(const Call& call, std::size_t output) {
  require_form(call, 0, "[B,H,L,D]");
  require_form(call, 1, "[B,G,S,D]");
  require_form(call, 2, "[B,G,S,E]");
  const AttentionShape of(call);
  require_shape(call, 1, {of.batch, of.key_heads, of.keys, of.head_size}, 0);
  require_shape(call, 2, {of.batch, of.key_heads, of.keys, of.value_size}, 1);
  if (of.heads != of.heads_per_key_head() * of.key_heads) {
    refuse("attention: the {} heads of k do not divide the {} heads of q", of.key_heads, of.heads);
  }
  if (call.inputs.size() > 3) require_broadcast(call, 3, {of.batch, of.heads, of.queries, of.keys});
  const Attributes& given = call.attributes;
  require_value(call, "scale", of.scale, std::isfinite(of.scale), "finite");
  require_value(call, "window_left", given.window_left, given.window_left >= -1, "-1 or more");
  require_value(call, "window_right", given.window_right, given.window_right >= -1, "-1 or more");
  require_value(call, "softcap", given.softcap,
                given.softcap == 0 || (given.softcap >= 1e-6 && given.softcap <= 1e6),
                "0, or from 1e-6 to 1e6");
  return output == 0 ? Dims{of.batch, of.heads, of.queries, of.value_size}
                     : Dims{of.batch, of.heads, of.queries};
}

Dims rope(const Call& call, std::size_t /*output*/) {
  for (const std::size_t input : {0, 1}) require_rank(call, input, 1);
  const Dims& x = call.inputs[0].shape;
  const Dims& angles = call.inputs[1].shape;
  require_shape(call, 2, angles, 1);
  if (angles.back() > x.back() / 2) {
    refuse("rope: cos of shape {} has an angle for {} pairs, but x of shape {} has {} channels",
           to_string(angles), angles.back(), to_string(x), x.back());
  }
  require_broadcast(call, 1, with_extent(x, x.size() - 1, angles.back()));
  return x;
}

Dims glu(const Call& call, std::size_t /*output*/) {
  require_shape(call, 1, call.inputs[0].shape, 0);
  require_value(call, "act", name_of(call.attributes.act),
                std::ranges::count(activations, call.attributes.act) > 0, "silu, gelu, gelu_tanh or relu");
  return call.inputs[0].shape;
}

Dims add_rms_norm(const Call& call, std::size_t /*output*/) {
  require_rank(call, 0, 1);
  const Dims& x = call.inputs[0].shape;
  require_shape(call, 1, x, 0);
  if (call.inputs.size() > 2) require_shape(call, 2, {x.back()}, 0);
  const Attributes& given = call.attributes;
  require_value(call, "eps", given.eps, given.eps >= 0 && std::isfinite(given.eps),
                "finite and not negative");
  require_value(call, "weight_offset", given.weight_offset, std::isfinite(given.weight_offset), "finite");
  return x;
}

Dims cross_entropy(const Call& call, std::size_t /*output*/) {
  require_form(call, 0, "[N,C]");
  require_shape(call, 1, {call.inputs[0].shape[0]}, 0);
  require_something_to_index(call);
  const double smoothing = call.attributes.smoothing;
  require_value(call, "smoothing", smoothing, smoothing >= 0 && smoothing <= 1, "from 0 to 1");
  return call.inputs[1].shape;
}

Dims topk(const Call& call, std::size_t /*output*/) {
  const Dims& x = call.inputs[0].shape;
  const int axis = checked_axis(call, call.attributes.axis);
  if (call.attributes.k < 0 || call.attributes.k > x[axis]) {
    refuse("topk: k={}, but axis {} of x with shape {} allows 0 to {}", call.attributes.k, axis, to_string(x),
           x[axis]);
  }
  if (call.output(1).dtype == DType::i32 && x[axis] - 1 > highest_integer(DType::i32)) {
    refuse("topk: index is {}, which cannot number the {} elements along axis {}",
           name_of(call.output(1).dtype), x[axis], axis);
  }
  return with_extent(x, axis, call.attributes.k);
}

Dims gather(const Call& call, std::size_t /*output*/) {
  const int axis = checked_axis(call, call.attributes.axis);
  require_something_to_index(call);
  return with_extent(call.inputs[0].shape, axis, call.inputs[1].count());
}

Dims scatter_add(const Call& call, std::size_t /*output*/) {
  const int axis = checked_axis(call, call.attributes.axis);
  const Dims& x = call.inputs[1].shape;
  if (call.out.rank() != x.size() || with_extent(call.out.shape, axis, x[axis]) != x) {
    refuse("scatter_add: x of shape {} and out of shape {} may differ only along axis {}", to_string(x),
           to_string(call.out.shape), axis);
  }
  require_shape(call, 0, {x[axis]}, 1);
  require_something_to_index(call);
  return call.out.shape;
}

Dims quantize(const Call& call, std::size_t output) {
  require_rank(call, 0, 1);
  const Dims& x = call.inputs[0].shape;
  require_value(call, "to", name_of(call.attributes.to), dtypes::quantized.has(call.attributes.to),
                "e4m3, e5m2 or i8");
  const Index group = group_size(call);
  if (group < 1 || x.back() % group != 0) {
    refuse("quantize: group={} does not divide the last axis of x with shape {}", group, to_string(x));
  }
  return output == 0 ? x : with_extent(x, x.size() - 1, x.back() / group);
}

Dims scaled_matmul(const Call& call, std::size_t /*output*/) {
  require_form(call, 0, "[M,K]");
  require_form(call, 1, "[K,N]");
  const Dims result{call.inputs[0].shape[0], call.inputs[1].shape[1]};
  require_shape(call, 1, {call.inputs[0].shape[1], result[1]}, 0);
  for (const std::size_t factor : {0, 1}) {
    const BlockScales scales(call, factor);
    if (scales.view.rank() == 2 && scales.block_rows > 0 && scales.block_columns > 0) continue;
    refuse(
        "scaled_matmul: {} of shape {} does not cut {} of shape {} into blocks of equal length, or of a "
        "power of two",
        call.operand_name(factor + 2), to_string(call.inputs[factor + 2].shape), call.operand_name(factor),
        to_string(call.inputs[factor].shape));
  }
  if (call.inputs.size() > 4) require_shape(call, 4, {result[1]}, 1);
  return result;
}

}  // namespace shape_rule
}  // namespace stridecheck
