#include "stridecheck/reference/reference.hpp"

#include <vector>

#include "stridecheck/core/geometry.hpp"
#include "stridecheck/core/row_axes.hpp"
#include "stridecheck/core/validate.hpp"
#include "stridecheck/reference/families.hpp"
#include "stridecheck/reference/operand_views.hpp"

namespace stridecheck::reference {

void evaluate(const Call& call, Rules rules, Sink sink, Part part, Wanted wanted) {
  const std::size_t output = wanted.output;
  if (call.output(output).count() == 0) return;
  switch (call.op->family()) {
    case Family::binary:
    case Family::scalar:
    case Family::fused:
    case Family::unary:
    case Family::copy:
    case Family::cast:
    case Family::gated:
    case Family::fill: evaluate_elementwise(call, rules, sink, part); break;
    case Family::permute:
    case Family::reshape:
    case Family::tile:
    case Family::cat: evaluate_layout(call, sink, part); break;
    case Family::reduction:
    case Family::softmax:
    case Family::norm: evaluate_rows(call, rules, sink, part); break;
    case Family::product:
    case Family::scaled_product: evaluate_product(call, rules, sink, part); break;
    case Family::attention: evaluate_attention(call, rules, sink, part, output); break;
    case Family::rotation: evaluate_rope(call, rules, sink, part); break;
    case Family::residual_norm: evaluate_add_rms_norm(call, rules, sink, part, output); break;
    case Family::loss: evaluate_cross_entropy(call, rules, sink, part); break;
    case Family::selection: evaluate_topk(call, rules, sink, part, wanted); break;
    case Family::quantization: evaluate_quantize(call, rules, sink, part, wanted); break;
    case Family::gather: evaluate_gather(call, sink, part); break;
    case Family::scatter: evaluate_scatter_add(call, rules, sink, part); break;
    case Family::pattern:
      if (part.number == 0) evaluate_oracle({call, output}, sink);
  }
}

double working_bytes(const Call& call) {
  if (!accumulates(*call.op) || call.out.count() == 0) return 0;
  const View& x = call.inputs.front();
  if (call.op->family() == Family::scatter) return 16 * static_cast<double>(x.count());
  if (call.op->family() == Family::attention) {
    const AttentionShape of(call);
    return static_cast<double>(of.keys) * static_cast<double>(of.head_size + of.value_size + 16) *
           sizeof(double);
  }
  if (multiplies(*call.op)) {
    const Index columns = std::min(ProductViews(call).b.shape.back(), columns_at_once);
    return static_cast<double>(x.shape.back()) * static_cast<double>(columns + 1) * sizeof(double);
  }
  // A row as doubles, and as much again for its powers, its order or its sums.
  const auto length = static_cast<double>(volume(RowShapes(*call.op, call.attributes, x.shape).extent));
  return length * static_cast<double>(sizeof(double) + (call.op->family() == Family::reduction ||
                                                                call.op->family() == Family::norm
                                                            ? 0
                                                            : sizeof(long double)));
}

void run(const Call& call) {
  validate(call);
  checked_indices(call);
  std::vector<std::vector<std::byte>> answers;
  for (std::size_t i = 0; i < call.output_count(); ++i) {
    const View& out = call.output(i);
    std::byte* const dense =
        answers.emplace_back(static_cast<std::size_t>(out.count() * out.element_bytes())).data();
    const auto keep = [&](Index position, const Expected& expected) {
      store_bits(dense + position * out.element_bytes(), out.dtype, expected.answer(out.dtype));
    };
    evaluate(call, {SC_CANONICAL}, keep, {}, {i});
  }
  for (std::size_t i = 0; i < call.output_count(); ++i) {
    const View& out = call.output(i);
    for_each_index(out.shape, {}, [&](Index position, const Dims& index) {
      store_bits(address_of(out, index), out.dtype,
                 load_bits(answers[i].data() + position * out.element_bytes(), out.dtype));
    });
  }
}

}  // namespace stridecheck::reference
