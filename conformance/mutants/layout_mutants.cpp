// Faults in where a kernel reads and writes.
#include <cstring>

#include "stridecheck/conformance/mutants/mutants.hpp"

namespace stridecheck::mutants {
namespace {

using conformance::FaultClass;

bool all_dense(const Tampered& t) { return is_dense(t.call.out) && std::ranges::all_of(t.in, is_dense); }

bool is_padded(const View& view) {
  return view.rank() >= 2 && view.strides.back() == 1 && view.strides[view.rank() - 2] > view.shape.back();
}

void padded_output_written_densely(Tampered& t) {
  if (is_padded(t.call.out)) t.call.out.strides = row_major_strides(t.call.out.shape);
  t.run();
}

void inner_stride_of_b_ignored(Tampered& t) {
  View& b = t.in[1];
  if (is_dense(t.in[0]) && b.rank() > 0 && (b.strides.back() == 2 || b.strides.back() == 3)) {
    b.strides.back() = 1;
  }
  t.run();
}

void offset_of_rank_0_lost(Tampered& t) {
  View& x = t.in[0];
  if (x.rank() == 0) x.data = x.bytes() - reinterpret_cast<std::intptr_t>(x.data) % 64;
  t.run();
}

/// Takes the pitch of the rows from the stride of the axis before them, which may have length 1.
void pitch_from_unit_axis(Tampered& t) {
  View& x = t.in[0];
  if (x.rank() == 3 && x.shape[1] == 1 && x.strides[2] == 1 && x.strides[0] == x.shape[2]) {
    x.strides[0] = x.strides[1];
  }
  t.run();
}

void inverse_permutation(Tampered& t) {
  View& x = t.in[0];
  Dims& order = t.call.attributes.order;
  if (x.rank() == 3 && is_dense(x)) {
    const Dims strides = x.strides;
    Dims inverse = order;
    for (int axis = 0; axis < 3; ++axis) inverse[from_front(order[axis], 3)] = axis;
    for (int axis = 0; axis < 3; ++axis) {
      x.strides[from_front(order[axis], 3)] = strides[static_cast<int>(inverse[axis])];
    }
  }
  t.run();
}

void broadcast_batch_taken_as_dense(Tampered& t) {
  View& a = t.in[0];
  if (a.rank() == 3 && a.strides[0] == 0 && a.strides[2] == 1) a.strides[0] = a.shape[1] * a.strides[1];
  t.run();
}

void sign_of_step_lost(Tampered& t) {
  for (Index& stride : t.in[0].strides) stride = stride == -2 ? 2 : stride;
  t.run();
}

/// Covers a tail with a last vector that overlaps the one before, which is wrong only in place.
void overlapping_tail_in_place(Tampered& t) {
  t.run();
  const Index count = t.call.out.count();
  if (t.call.out.rank() != 1 || !all_dense(t) || count < 8 || count % 8 == 0) return;
  t.call.out = slice(t.call.out, 0, count - 8, 8);
  t.in[0] = slice(t.in[0], 0, count - 8, 8);
  t.run();
}

void aligned_load_of_b(Tampered& t) {
  View& b = t.in[1];
  if (all_dense(t) && b.rank() > 0 && b.shape.back() % 8 == 0) {
    b.data = b.bytes() - reinterpret_cast<std::intptr_t>(b.data) % 32;
  }
  t.run();
}

void tail_of_long_row_dropped(Tampered& t) {
  const int last = t.call.out.rank() - 1;
  if (last >= 0 && all_dense(t) && t.call.out.shape[last] > 2048 && t.call.out.shape[last] % 64 == 1) {
    t.in[0].shape[last] = --t.call.out.shape[last];
  }
  t.run();
}

/// Gives the right answer, after reading one element too many.
void tail_over_read(Tampered& t) {
  const View& x = t.in[0];
  if (all_dense(t) && x.count() % 4 != 0) {
    [[maybe_unused]] const std::byte past =
        *static_cast<const volatile std::byte*>(x.bytes() + x.count() * x.element_bytes());
  }
  t.run();
}

/// Also updates the element after the last. Its inputs there are NaN, and so the update must show.
void tail_over_updated(Tampered& t) {
  const auto room = [](const View& v) {
    return (reinterpret_cast<std::intptr_t>(v.data) + v.count() * v.element_bytes()) % 64 != 0;
  };
  if (t.call.out.rank() == 1 && all_dense(t) && t.in[0].shape == t.call.out.shape &&
      t.in[1].shape == t.call.out.shape && room(t.call.out) && std::ranges::all_of(t.in, room)) {
    t.in[0].shape[0] = t.in[1].shape[0] = ++t.call.out.shape[0];
  }
  t.run();
}

/// Each stride fits 32 bits, but the offset of the last row does not.
void row_offset_wraps(Tampered& t) {
  View& x = t.in[0];
  t.run();
  if (x.rank() != 2 || x.count() == 0 || x.strides[0] != static_cast<std::int32_t>(x.strides[0])) return;
  const Index last = x.shape[0] - 1;
  x.data = x.bytes() + static_cast<std::int32_t>(last * x.strides[0]) * x.element_bytes();
  x.shape[0] = 1;
  t.call.out = slice(t.call.out, 0, last, 1);
  if (t.call.out.data != x.data) t.run();
}

void grid_capped(Tampered& t) {
  if (t.call.out.rank() == 3 && t.call.out.shape[1] > 65'535) t.in[0].shape[1] = t.call.out.shape[1] = 65'535;
  t.run();
}

void list_capped(Tampered& t) {
  const int axis = from_front(t.call.attributes.axis, t.call.out.rank());
  for (; t.in.size() > 1024; t.in.pop_back()) t.call.out.shape[axis] -= t.in.back().shape[axis];
  t.run();
}

void stops_at_empty_input(Tampered& t) {
  const int axis = from_front(t.call.attributes.axis, t.call.out.rank());
  if (t.in.size() == 3 && t.in[1].count() == 0) {
    t.call.out.shape[axis] -= t.in[2].shape[axis];
    t.in.pop_back();
  }
  t.run();
}

/// A plan is cached by pointer and shape, and the key omits the strides.
void stale_strides(Tampered& t) {
  static View cached;
  View& x = t.in[0];
  if (x.data == cached.data && x.shape == cached.shape && is_dense(cached)) x.strides = cached.strides;
  cached = x;
  t.run();
}

void input_used_as_scratch(Tampered& t) {
  t.run();
  const View& a = t.in[0];
  if (!is_dense(t.call.out) && is_dense(a) && a.count() > 256) {
    std::memcpy(a.data, t.out_element(0), static_cast<std::size_t>(a.element_bytes()));
  }
}

constexpr std::array layout_table{
    Mutant{"padded_output_written_densely", FaultClass::output_strides, OpId::silu, DType::f32,
           padded_output_written_densely},
    Mutant{"inner_stride_of_b_ignored", FaultClass::input_strides, OpId::add_mul, DType::f32,
           inner_stride_of_b_ignored},
    Mutant{"offset_of_rank_0_lost", FaultClass::offset, OpId::neg, DType::f64, offset_of_rank_0_lost},
    Mutant{"pitch_from_unit_axis", FaultClass::unit_axis, OpId::relu, DType::f16, pitch_from_unit_axis},
    Mutant{"inverse_permutation", FaultClass::index_map, OpId::permute, DType::i16, inverse_permutation},
    Mutant{"broadcast_batch_taken_as_dense", FaultClass::zero_stride, OpId::mul, DType::bf16,
           broadcast_batch_taken_as_dense},
    Mutant{"sign_of_step_lost", FaultClass::negative_stride, OpId::copy, DType::i8, sign_of_step_lost},
    Mutant{"overlapping_tail_in_place", FaultClass::aliasing, OpId::add_scalar, DType::f32,
           overlapping_tail_in_place},
    Mutant{"aligned_load_of_b", FaultClass::alignment, OpId::sub, DType::f32, aligned_load_of_b},
    Mutant{"tail_of_long_row_dropped", FaultClass::tail, OpId::exp, DType::f32, tail_of_long_row_dropped},
    Mutant{"tail_over_read", FaultClass::tail, OpId::square, DType::f32, tail_over_read},
    Mutant{"tail_over_updated", FaultClass::tail, OpId::sub_mul, DType::f32, tail_over_updated},
    Mutant{"row_offset_wraps", FaultClass::index_32, OpId::cast, DType::i32, row_offset_wraps},
    Mutant{"grid_capped", FaultClass::caps, OpId::sigmoid, DType::f16, grid_capped},
    Mutant{"list_capped", FaultClass::caps, OpId::cat, DType::f32, list_capped},
    Mutant{"stops_at_empty_input", FaultClass::empty, OpId::cat, DType::i64, stops_at_empty_input},
    Mutant{"stale_strides", FaultClass::state, OpId::gelu, DType::f32, stale_strides},
    Mutant{"input_used_as_scratch", FaultClass::mutation, OpId::div, DType::f64, input_used_as_scratch},
};

}  // namespace

std::span<const Mutant> layout_mutants() { return layout_table; }

}  // namespace stridecheck::mutants
