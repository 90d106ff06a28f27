// Reads each row of a reduction, softmax or norm, and puts its results in their places.
#include <vector>

#include "stridecheck/reference/families.hpp"
#include "stridecheck/reference/operand_views.hpp"
#include "stridecheck/reference/row_ops.hpp"

namespace stridecheck::reference {
namespace {

Expected integer_sum(const View& row) {
  Bits total = 0;
  for_each_index(row.shape, {}, [&](Index, const Dims& index) { total += bits_at(row, index); });
  return Expected::of_bits(integer_bits(row.dtype, static_cast<std::int64_t>(total)));
}

Expected reduce(const Call& call, const Row& row) {
  switch (call.op->id) {
    case OpId::sum: return sum(row);
    case OpId::mean: return mean(row);
    case OpId::var:
    case OpId::std: return spread(call.op->id, row, call.attributes.correction);
    default: lacks_case(call.op->id);
  }
}

void transform(const Call& call, const RowViews& views, const Row& row, Sink sink) {
  const Dims positions = row_major_strides(call.out.shape);
  const Index first = offset_of(positions, views.corner);
  Dims index = Dims::filled(positions.size(), 0);
  const bool is_mixed = call.inputs.back().dtype != row.dtype;
  const auto emit = [&](const Expected& expected) {
    sink(first + offset_of(positions, index), expected);
    advance(index, views.x.shape);
  };
  const auto affine = [&] {
    return Affine{views.weight ? float_at(*views.weight, index) : 1,
                  views.bias ? float_at(*views.bias, index) : 0, is_mixed};
  };
  switch (call.op->id) {
    case OpId::softmax: softmax(row, emit); break;
    case OpId::log_softmax: log_softmax(row, emit); break;
    case OpId::layer_norm:
    case OpId::rms_norm:
    case OpId::group_norm: norm(call.op->id, row, call.attributes, affine, emit); break;
    default: lacks_case(call.op->id);
  }
}

}  // namespace

void evaluate_rows(const Call& call, Rules rules, Sink sink, Part part) {
  std::vector<double> values;
  for_each_row(call, part, [&](const RowViews& views) {
    if (!is_float(call.dtype())) {
      if (call.op->id != OpId::sum) lacks_case(call.op->id);
      sink(views.number, integer_sum(views.x));
      return;
    }
    values.clear();
    values.reserve(views.x.count());
    for_each_index(views.x.shape, {},
                   [&](Index, const Dims& index) { values.push_back(float_at(views.x, index)); });
    const Row row{values, call.dtype(), rules};
    if (call.op->family() == Family::reduction) {
      sink(views.number, reduce(call, row));
    } else {
      transform(call, views, row, sink);
    }
  });
}

}  // namespace stridecheck::reference
