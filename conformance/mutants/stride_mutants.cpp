// Faults in how the kernels that accumulate, and those with a list, take strides and offsets.
#include "stridecheck/conformance/mutants/mutants.hpp"

namespace stridecheck::mutants {
namespace {

using conformance::FaultClass;

void make_dense(View& view) { view.strides = row_major_strides(view.shape); }

bool is_column_major(const View& view) {
  return view.rank() == 2 && view.shape[0] > 1 && view.shape[1] > 1 && view.strides == Dims{1, view.shape[0]};
}

void round_address_down(View& view, Index bytes) {
  view.data = view.bytes() - reinterpret_cast<std::intptr_t>(view.data) % bytes;
}

/// Takes an output without gaps for a row-major one.
void column_major_product_written_by_rows(Tampered& t) {
  if (is_column_major(t.call.out)) make_dense(t.call.out);
  t.run();
}

void stepped_sums_written_densely(Tampered& t) {
  if (is_dense(t.in[0]) && reach_of(t.call.out.shape, t.call.out.strides).first == 0) make_dense(t.call.out);
  t.run();
}

void stride_of_bias_ignored(Tampered& t) {
  if (t.in.size() == 3 && t.in[2].rank() == 1 && t.in[2].strides[0] > 1) t.in[2].strides[0] = 1;
  t.run();
}

/// Its path for strided inputs was copied from sigmoid's.
void strided_silu_is_sigmoid(Tampered& t) {
  if (!is_dense(t.in[0])) t.call.op = &op_of(OpId::sigmoid);
  t.run();
}

/// Checks only the first and the last input for density.
void middle_input_taken_as_dense(Tampered& t) {
  if (is_dense(t.in.front()) && is_dense(t.in.back())) std::ranges::for_each(t.in, make_dense);
  t.run();
}

/// The same multiply-add is applied again by the path for an output that disagrees.
void second_multiply_add(Tampered& t) {
  t.run();
  if (is_column_major(t.call.out) && is_dense(t.in[0]) && is_dense(t.in[1])) t.run();
}

void offset_of_weight_lost(Tampered& t) {
  if (t.in.size() > 1 && is_dense(t.in[1])) round_address_down(t.in[1], 64);
  t.run();
}

void offset_of_output_lost(Tampered& t) {
  if (is_dense(t.call.out) && t.call.out.rank() > 1) round_address_down(t.call.out, 64);
  t.run();
}

/// Decides from the leading dimension whether a is transposed, as a BLAS wrapper might.
void single_row_taken_as_transposed(Tampered& t) {
  View& a = t.in[0];
  const int row = a.rank() - 2;
  if (row >= 0 && a.shape[row] == 1 && a.strides[row] != a.shape[row + 1]) {
    a.strides[row + 1] = a.strides[row];
  }
  if (row >= 0 && a.shape[row + 1] == 1 && a.strides[row + 1] != 1) a.strides[row] = a.strides[row + 1];
  t.run();
}

/// Merges the last two axes, and keeps the stride of the last, which has length 1.
void trailing_unit_axis_merged(Tampered& t) {
  View& x = t.in[0];
  if (x.rank() >= 2 && x.shape.back() == 1 && x.strides[x.rank() - 2] == 1) {
    x.strides[x.rank() - 2] = x.strides.back();
  }
  t.run();
}

/// Tests only the outer stride for density.
void broadcast_row_taken_as_dense(Tampered& t) {
  if (t.in[0].rank() > 0 && t.in[0].strides.back() == 0) t.in[0].strides.back() = 1;
  t.run();
}

void broadcast_batch_of_b_taken_as_dense(Tampered& t) {
  View& b = t.in[1];
  if (b.rank() > 1 && b.strides[0] == 0 && b.shape[0] > 1) b.strides[0] = row_major_strides(b.shape)[0];
  t.run();
}

/// Flips the output to walk it upwards, and forgets to flip the input with it.
void flipped_output_filled_forwards(Tampered& t) {
  View& out = t.call.out;
  if (out.rank() > 0 && out.count() > 0 && out.strides.back() == -1 && is_dense(t.in[0])) {
    out = slice(out, out.rank() - 1, out.shape.back() - 1, out.shape.back());
    out.strides.back() = 1;
  }
  t.run();
}

void negative_pitch_of_weight_lost(Tampered& t) {
  for (Index& stride : t.in[1].strides) stride = std::abs(stride);
  t.run();
}

/// Checks the inputs' alignment, and not the output's.
void aligned_store(Tampered& t) {
  if (is_dense(t.call.out) && t.call.out.rank() > 0 && t.call.out.shape.back() % 8 == 0) {
    round_address_down(t.call.out, 16);
  }
  t.run();
}

void aligned_load_of_last_input(Tampered& t) {
  View& last = t.in.back();
  if (is_dense(last) && last.count() % 8 == 0) round_address_down(last, 16);
  t.run();
}

constexpr std::array stride_table{
    Mutant{"column_major_product_written_by_rows", FaultClass::output_strides, OpId::matmul, DType::f32,
           column_major_product_written_by_rows},
    Mutant{"stepped_sums_written_densely", FaultClass::output_strides, OpId::sum, DType::i32,
           stepped_sums_written_densely},
    Mutant{"second_multiply_add", FaultClass::output_strides, OpId::add_mul, DType::f64, second_multiply_add},
    Mutant{"stride_of_bias_ignored", FaultClass::input_strides, OpId::layer_norm, DType::bf16,
           stride_of_bias_ignored},
    Mutant{"strided_silu_is_sigmoid", FaultClass::input_strides, OpId::silu, DType::f16,
           strided_silu_is_sigmoid},
    Mutant{"middle_input_taken_as_dense", FaultClass::input_strides, OpId::cat, DType::f16,
           middle_input_taken_as_dense},
    Mutant{"offset_of_weight_lost", FaultClass::offset, OpId::rms_norm, DType::f32, offset_of_weight_lost},
    Mutant{"offset_of_output_lost", FaultClass::offset, OpId::tile, DType::i32, offset_of_output_lost},
    Mutant{"single_row_taken_as_transposed", FaultClass::unit_axis, OpId::matmul, DType::f32,
           single_row_taken_as_transposed},
    Mutant{"trailing_unit_axis_merged", FaultClass::unit_axis, OpId::mean, DType::f32,
           trailing_unit_axis_merged},
    Mutant{"broadcast_row_taken_as_dense", FaultClass::zero_stride, OpId::softmax, DType::f32,
           broadcast_row_taken_as_dense},
    Mutant{"broadcast_batch_of_b_taken_as_dense", FaultClass::zero_stride, OpId::matmul, DType::f16,
           broadcast_batch_of_b_taken_as_dense},
    Mutant{"flipped_output_filled_forwards", FaultClass::negative_stride, OpId::exp, DType::f64,
           flipped_output_filled_forwards},
    Mutant{"negative_pitch_of_weight_lost", FaultClass::negative_stride, OpId::linear, DType::f32,
           negative_pitch_of_weight_lost},
    Mutant{"aligned_store", FaultClass::alignment, OpId::gelu_tanh, DType::bf16, aligned_store},
    Mutant{"aligned_load_of_last_input", FaultClass::alignment, OpId::cat, DType::i16,
           aligned_load_of_last_input},
};

}  // namespace

std::span<const Mutant> stride_mutants() { return stride_table; }

}  // namespace stridecheck::mutants
