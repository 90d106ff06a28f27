// Faults in which element goes where, and in sizes that are very large or zero.
#include <cstring>

#include "stridecheck/conformance/mutants/mutants.hpp"
#include "stridecheck/reference/indexing.hpp"

namespace stridecheck::mutants {
namespace {

using conformance::FaultClass;

/// Each input's rows are taken to be as long as the first's.
void inner_cat_with_first_block_size(Tampered& t) {
  const int axis = from_front(t.call.attributes.axis, t.call.out.rank());
  if (axis > 0 && std::ranges::all_of(t.in, is_dense)) {
    for (View& input : t.in) input.strides = t.in[0].strides;
  }
  t.run();
}

/// b's matrices are taken to be M by K, like a's, to find the next one.
void batch_of_b_with_shape_of_a(Tampered& t) {
  View& b = t.in[1];
  const View& a = t.in[0];
  if (a.rank() == 3 && b.rank() == 3 && is_dense(a) && is_dense(b)) b.strides[0] = a.strides[0];
  t.run();
}

/// Repeats each element where it should repeat the whole axis.
void tile_repeats_elements(Tampered& t) {
  t.run();
  const View& x = t.in[0];
  const View& out = t.call.out;
  if (x.rank() != 3 || t.call.attributes.repeats[1] < 2 || x.data == out.data) return;
  reference::for_each_index(out.shape, {}, [&](Index, const Dims& index) {
    const Dims source{index[0] % x.shape[0], index[1] / t.call.attributes.repeats[1], index[2] % x.shape[2]};
    reference::store_bits(reference::address_of(out, index), out.dtype, reference::bits_at(x, source));
  });
}

void byte_stride_of_output_wraps(Tampered& t) {
  View& out = t.call.out;
  for (Index& stride : out.strides) {
    stride = static_cast<std::int32_t>(stride * out.element_bytes()) / out.element_bytes();
  }
  t.run();
}

/// Good up to 2^32 elements.
void unsigned_offset_of_weight_wraps(Tampered& t) {
  for (Index& stride : t.in[1].strides) stride = stride > 0 ? static_cast<std::uint32_t>(stride) : stride;
  t.run();
}

void batch_capped(Tampered& t) {
  View& out = t.call.out;
  const bool one_for_each_row = out.rank() > 1 && from_front(t.call.attributes.axis, out.rank()) > 0;
  if (one_for_each_row && out.shape[0] > 65'535) t.in[0].shape[0] = out.shape[0] = 65'535;
  t.run();
}

void sum_of_nothing_left_unwritten(Tampered& t) {
  if (t.in[0].count() > 0) t.run();
}

/// A last block that is partial both ways is skipped.
void corner_of_transpose_dropped(Tampered& t) {
  const View& out = t.call.out;
  const bool has_corner = out.rank() == 2 && out.shape[0] > 32 && out.shape[1] > 32 &&
                          out.shape[0] % 8 != 0 && out.shape[1] % 8 != 0;
  if (!has_corner || t.in[0].data == out.data) {
    t.run();
    return;
  }
  std::byte* last = t.out_element(out.count() - 1);
  const reference::Bits before = reference::load_bits(last, out.dtype);
  t.run();
  reference::store_bits(last, out.dtype, before);
}

constexpr std::array index_table{
    Mutant{"inner_cat_with_first_block_size", FaultClass::index_map, OpId::cat, DType::f32,
           inner_cat_with_first_block_size},
    Mutant{"batch_of_b_with_shape_of_a", FaultClass::index_map, OpId::matmul, DType::f32,
           batch_of_b_with_shape_of_a},
    Mutant{"tile_repeats_elements", FaultClass::index_map, OpId::tile, DType::f32, tile_repeats_elements},
    Mutant{"byte_stride_of_output_wraps", FaultClass::index_32, OpId::fill, DType::f64,
           byte_stride_of_output_wraps},
    Mutant{"unsigned_offset_of_weight_wraps", FaultClass::index_32, OpId::linear, DType::f16,
           unsigned_offset_of_weight_wraps},
    Mutant{"batch_capped", FaultClass::caps, OpId::softmax, DType::bf16, batch_capped},
    Mutant{"sum_of_nothing_left_unwritten", FaultClass::empty, OpId::sum, DType::f64,
           sum_of_nothing_left_unwritten},
    Mutant{"corner_of_transpose_dropped", FaultClass::tail, OpId::permute, DType::f32,
           corner_of_transpose_dropped},
};

}  // namespace

std::span<const Mutant> index_mutants() { return index_table; }

}  // namespace stridecheck::mutants
