#include "stridecheck/reference/reference.hpp"

#include <vector>

#include "stridecheck/core/row_axes.hpp"
#include "stridecheck/core/validate.hpp"
#include "stridecheck/reference/families.hpp"
#include "stridecheck/reference/operand_views.hpp"

namespace stridecheck::reference {

void evaluate(const Call& call, Rules rules, Sink sink, Part part, std::size_t output) {
  if (call.op->custom != nullptr) {
    if (part.number == 0) evaluate_custom(call, output, sink);
    return;
  }
  if (call.out.count() == 0) return;
  if (is_elementwise(*call.op)) {
    evaluate_elementwise(call, rules, sink, part);
  } else if (call.op->family() == Family::product) {
    evaluate_product(call, rules, sink, part);
  } else if (accumulates(*call.op)) {
    evaluate_rows(call, rules, sink, part);
  } else {
    evaluate_layout(call, sink, part);
  }
}

double working_bytes(const Call& call) {
  if (!accumulates(*call.op) || call.out.count() == 0) return 0;
  const View& x = call.inputs.front();
  if (call.op->family() == Family::product) {
    const Index columns = std::min(ProductViews(call).b.shape.back(), columns_at_once);
    return static_cast<double>(x.shape.back()) * static_cast<double>(columns + 1) * sizeof(double);
  }
  // A row as doubles, and softmax's powers.
  const auto length = static_cast<double>(volume(RowShapes(*call.op, call.attributes, x.shape).extent));
  return length *
         static_cast<double>(sizeof(double) + (call.op->id == OpId::softmax ? sizeof(long double) : 0));
}

void run(const Call& call) {
  validate(call);
  const View& out = call.out;
  std::vector<std::byte> answers(static_cast<std::size_t>(out.count() * out.element_bytes()));
  const auto answer_at = [&](Index position) { return answers.data() + position * out.element_bytes(); };
  evaluate(call, {SC_CANONICAL}, [&](Index position, const Expected& expected) {
    store_bits(answer_at(position), out.dtype, expected.answer(out.dtype));
  });
  for_each_index(out.shape, {}, [&](Index position, const Dims& index) {
    store_bits(address_of(out, index), out.dtype, load_bits(answer_at(position), out.dtype));
  });
}

}  // namespace stridecheck::reference
