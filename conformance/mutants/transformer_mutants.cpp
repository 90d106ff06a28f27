// Faults in the ops of a transformer.
#include "stridecheck/conformance/mutants/flash_attention.hpp"
#include "stridecheck/conformance/mutants/mutants.hpp"
#include "stridecheck/core/geometry.hpp"
#include "stridecheck/reference/indexing.hpp"

namespace stridecheck::mutants {
namespace {

using conformance::FaultClass;

template <FlashFault Fault>
void flash_with(Tampered& t) {
  run_flash(t.call, {.fault = Fault});
}

/// Gives each element of an output what `change` makes of its index and its bits.
template <class Change>
void alter(const View& out, Change change) {
  reference::for_each_index(out.shape, {}, [&](Index, const Dims& index) {
    reference::store_bits(reference::address_of(out, index), out.dtype,
                          change(index, reference::bits_at(out, index)));
  });
}

void rope_forgets_copied_channels(Tampered& t) {
  if (t.call.attributes.pairs == Pairs::interleaved)
    t.in[0].shape.back() = t.call.out.shape.back() = 2 * t.in[1].shape.back();
  t.run();
}

void glu_takes_tanh_for_erf(Tampered& t) {
  if (t.call.attributes.act == OpId::gelu) t.call.attributes.act = OpId::gelu_tanh;
  t.run();
}

void total_has_strides_of_out(Tampered& t) {
  View total = t.call.output(1);
  if (is_dense(t.call.out) && std::ranges::all_of(total.strides, [](Index stride) { return stride > 0; }))
    total.strides = t.call.out.strides;
  t.call.more_outputs = {&total, 1};
  t.run();
}

void log_of_softmax(Tampered& t) {
  t.run();
  alter(t.call.out, [](const Dims&, reference::Bits bits) {
    return std::exp(static_cast<float>(reference::float_value(DType::f32, bits))) == 0
               ? reference::float_bits(DType::f32, -INFINITY)
               : bits;
  });
}

/// Zero times minus infinity.
void always_smooths(Tampered& t) {
  t.call.attributes.smoothing = std::max(t.call.attributes.smoothing, 1e-60);
  t.run();
}

/// It finds the next result by its value, and so finds one of equal values again.
void topk_repeats_a_tie(Tampered& t) {
  t.run();
  const View& indices = t.call.output(1);
  const int axis = from_front(t.call.attributes.axis, indices.rank());
  alter(indices, [&](const Dims& index, reference::Bits bits) {
    Dims before = index;
    before[axis] = std::max<Index>(index[axis] - 1, 0);
    return reference::bits_at(t.call.out, before) == reference::bits_at(t.call.out, index)
               ? reference::bits_at(indices, before)
               : bits;
  });
}

void gather_with_16_bit_indices(Tampered& t) {
  std::vector<Index> indices = checked_indices(t.call);
  for (Index& index : indices) index %= 65'536;
  t.in[1] = dense_view(indices.data(), DType::i64, t.in[1].shape);
  t.run();
}

/// Two threads that meet lose one of their updates.
void scatter_add_races(Tampered& t) {
  const std::vector<Index> indices = checked_indices(t.call);
  if (indices.size() > 256 && indices.back() == indices[indices.size() - 2]) {
    t.in[0].shape[0] = --t.in[1].shape[from_front(t.call.attributes.axis, t.in[1].rank())];
  }
  t.run();
}

void quantize_divides_zero_by_zero(Tampered& t) {
  t.run();
  alter(t.call.out, [&](Dims index, reference::Bits bits) -> reference::Bits {
    index.back() /= group_size(t.call);
    return is_float(t.call.out.dtype) && reference::float_at(t.call.output(1), index) == 0 ? 0x7F : bits;
  });
}

void scales_of_b_transposed(Tampered& t) {
  View& scales = t.in[3];
  if (scales.rank() == 2 && scales.shape[0] == scales.shape[1])
    std::swap(scales.strides[0], scales.strides[1]);
  t.run();
}

constexpr Mutant of_attention(std::string_view name, FaultClass fault, void (*run)(Tampered&),
                              bool is_narrow = true) {
  return {name, fault, OpId::attention, DType::bf16, run, is_narrow};
}

constexpr std::array transformer_table{
    of_attention("attention_output_too_large", FaultClass::dense, flash_with<FlashFault::output_too_large>,
                 false),
    of_attention("attention_scale_too_large", FaultClass::index_map, flash_with<FlashFault::scale_too_large>,
                 false),
    of_attention("attention_loses_a_key", FaultClass::accumulator, flash_with<FlashFault::key_lost>),
    of_attention("attention_causal_edge", FaultClass::index_map, flash_with<FlashFault::causal_edge>),
    of_attention("attention_head_map", FaultClass::index_map, flash_with<FlashFault::head_map>),
    of_attention("attention_block_not_rescaled", FaultClass::index_map, flash_with<FlashFault::not_rescaled>),
    of_attention("attention_masked_first_block", FaultClass::non_finite,
                 flash_with<FlashFault::masked_block>),
    of_attention("attention_counts_padding", FaultClass::range, flash_with<FlashFault::padding_counts>),
    of_attention("attention_window_starts_at_a_page", FaultClass::index_map,
                 flash_with<FlashFault::long_window>),
    of_attention("attention_merges_without_a_top", FaultClass::range,
                 flash_with<FlashFault::merge_without_top>),
    Mutant{"rope_forgets_copied_channels", FaultClass::index_map, OpId::rope, DType::bf16,
           rope_forgets_copied_channels},
    Mutant{"glu_takes_tanh_for_erf", FaultClass::index_map, OpId::glu, DType::f32, glu_takes_tanh_for_erf},
    Mutant{"total_has_strides_of_out", FaultClass::output_strides, OpId::add_rms_norm, DType::bf16,
           total_has_strides_of_out},
    Mutant{"log_of_softmax", FaultClass::range, OpId::log_softmax, DType::f32, log_of_softmax},
    Mutant{"cross_entropy_always_smooths", FaultClass::non_finite, OpId::cross_entropy, DType::bf16,
           always_smooths},
    Mutant{"topk_repeats_a_tie", FaultClass::index_map, OpId::topk, DType::f32, topk_repeats_a_tie},
    Mutant{"gather_with_16_bit_indices", FaultClass::index_map, OpId::gather, DType::bf16,
           gather_with_16_bit_indices},
    Mutant{"scatter_add_races", FaultClass::index_map, OpId::scatter_add, DType::f32, scatter_add_races},
    Mutant{"quantize_divides_zero_by_zero", FaultClass::range, OpId::quantize, DType::bf16,
           quantize_divides_zero_by_zero},
    Mutant{"scales_of_b_transposed", FaultClass::index_map, OpId::scaled_matmul, DType::e4m3,
           scales_of_b_transposed},
};

}  // namespace

std::span<const Mutant> transformer_mutants() { return transformer_table; }

}  // namespace stridecheck::mutants
