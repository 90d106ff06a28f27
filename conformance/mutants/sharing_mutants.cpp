// Faults in what operands share, and in what is kept from one row or call to the next.
#include <cstring>

#include "stridecheck/conformance/mutants/mutants.hpp"
#include "stridecheck/reference/indexing.hpp"

namespace stridecheck::mutants {
namespace {

using conformance::FaultClass;

void set(const View& view, const Dims& index, double value) {
  reference::store_bits(reference::address_of(view, index), view.dtype,
                        reference::float_bits(view.dtype, value));
}

/// Copies a to out and then subtracts b, which is wrong only where out is b.
void subtracts_after_copying(Tampered& t) {
  if (t.in[1].data == t.call.out.data && t.in[0].shape == t.call.out.shape) t.in[0] = t.in[1];
  t.run();
}

/// Writes the gate to out, and then reads x again to multiply.
void gate_written_before_input_is_read(Tampered& t) {
  if (t.in[0].data != t.call.out.data) {
    t.run();
    return;
  }
  for (const OpId op : {OpId::sigmoid, OpId::square}) {
    t.call.op = &op_of(op);
    t.run();
  }
}

/// Its scratch for the total is cleared once a call, and is shared by short rows only.
void total_carried_into_next_row(Tampered& t) {
  t.run();
  const View& out = t.call.out;
  if (out.rank() != 3 || from_front(t.call.attributes.axis, 3) != 2 || out.shape[2] > 16) return;
  reference::for_each_index(out.shape, {}, [&](Index position, const Dims& index) {
    const Index rows_so_far = position / out.shape[2] + 1;
    set(out, index, reference::float_at(out, index) / static_cast<double>(rows_so_far));
  });
}

/// The packed weight is cached by its pointer and shape, so new contents go unseen.
void stale_packed_weight(Tampered& t) {
  static View key;
  static std::vector<std::byte> packed;
  View& weight = t.in[1];
  if (is_dense(weight) && weight.count() > 0) {
    if (weight.data != key.data || weight.shape != key.shape) {
      packed.assign(weight.bytes(), weight.bytes() + weight.count() * weight.element_bytes());
    }
    key = weight;
    weight.data = packed.data();
  }
  t.run();
}

/// A plan is cached by the number of elements, and holds the output's strides.
void stale_plan_for_equal_volume(Tampered& t) {
  static View cached;
  View& out = t.call.out;
  const View given = out;
  if (out.rank() == 3 && cached.rank() == 3 && out.count() == cached.count() && is_dense(out) &&
      is_dense(cached)) {
    for (int axis = 0; axis < 3; ++axis) {
      out.strides[axis] = std::max(out.strides[axis], cached.strides[axis]);
    }
  }
  cached = given;
  t.run();
}

/// Centres x where it lies, and adds the mean back, which does not restore every bit.
void input_centred_in_place(Tampered& t) {
  t.run();
  const View& x = t.in[0];
  if (!is_dense(x) || is_dense(t.call.out) || x.count() < 64) return;
  reference::for_each_index(x.shape, {}, [&](Index, const Dims& index) {
    set(x, index, static_cast<float>(reference::float_at(x, index) - 0.75) + 0.75F);
  });
}

/// Negates b for a transposed output, and leaves it so.
void factor_negated_in_place(Tampered& t) {
  t.run();
  const View& b = t.in[1];
  if (!is_dense(b) || is_dense(t.call.out)) return;
  reference::for_each_index(b.shape, {},
                            [&](Index, const Dims& index) { set(b, index, -reference::float_at(b, index)); });
}

constexpr std::array sharing_table{
    Mutant{"subtracts_after_copying", FaultClass::aliasing, OpId::sub, DType::i32, subtracts_after_copying},
    Mutant{"gate_written_before_input_is_read", FaultClass::aliasing, OpId::silu, DType::f32,
           gate_written_before_input_is_read},
    Mutant{"total_carried_into_next_row", FaultClass::state, OpId::softmax, DType::f32,
           total_carried_into_next_row},
    Mutant{"stale_packed_weight", FaultClass::state, OpId::linear, DType::f32, stale_packed_weight},
    Mutant{"stale_plan_for_equal_volume", FaultClass::state, OpId::neg, DType::i16,
           stale_plan_for_equal_volume},
    Mutant{"input_centred_in_place", FaultClass::mutation, OpId::layer_norm, DType::f32,
           input_centred_in_place},
    Mutant{"factor_negated_in_place", FaultClass::mutation, OpId::matmul, DType::f32,
           factor_negated_in_place},
};

}  // namespace

std::span<const Mutant> sharing_mutants() { return sharing_table; }

}  // namespace stridecheck::mutants
