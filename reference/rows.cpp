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
  if (call.op->id == OpId::sum) return sum(row);
  return call.op->id == OpId::mean ? mean(row) : spread(call.op->id, row, call.attributes.correction);
}

void transform(const Call& call, const RowViews& views, const Row& row, Sink sink) {
  const Dims positions = row_major_strides(call.out.shape);
  const Index first = offset_of(positions, views.corner);
  Dims index = Dims::filled(positions.size(), 0);
  const auto emit = [&](const Expected& expected) {
    sink(first + offset_of(positions, index), expected);
    advance(index, views.x.shape);
  };
  if (call.op->id == OpId::softmax) {
    softmax(row, emit);
    return;
  }
  const auto affine = [&] {
    return Affine{views.weight ? float_at(*views.weight, index) : 1,
                  views.bias ? float_at(*views.bias, index) : 0};
  };
  norm(call.op->id, row, call.attributes, affine, emit);
}

}  // namespace

void evaluate_rows(const Call& call, Rules rules, Sink sink, Part part) {
  std::vector<double> values;
  for_each_row(call, part, [&](const RowViews& views) {
    if (!is_float(call.dtype())) {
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
