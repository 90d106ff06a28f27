#include "stridecheck/conformance/generate/cost.hpp"

#include "stridecheck/conformance/data/row_data.hpp"
#include "stridecheck/conformance/generate/outline.hpp"
#include "stridecheck/core/geometry.hpp"
#include "stridecheck/core/work.hpp"
#include "stridecheck/reference/checksums.hpp"

namespace stridecheck::conformance {
namespace {

// The constants are nanoseconds on one Zen 5 core.

double product_cost(const Step& step, double operations) {
  const Attributes& attributes = step.attributes;
  const bool is_exact =
      !is_float(step.outputs[0].dtype) ||
      (step.data == Data::probe && attributes.alpha.is_integer() && attributes.beta.is_integer());
  const bool is_sampled = step.data != Data::special && operations >= reference::least_sampled_operations &&
                          (is_exact || operations > reference::most_unsampled_operations);
  const Dims& out = step.outputs[0].shape;
  const double depth = static_cast<double>(std::max<Index>(step.inputs[0].shape.back(), 1));
  const auto rows = static_cast<double>(out.size() > 1 ? out[out.size() - 2] : 1);
  const auto columns = static_cast<double>(out.empty() ? 1 : out.back());
  const double evaluated = is_sampled ? std::min(operations, 8 * depth * (rows + columns)) : operations;
  // Each line of a factor is read, and each element gets its bound.
  const double per_term = (step.dtype == DType::f64 ? 3 : 1) + 3 / rows + 3 / columns + 40 / depth;
  return evaluated * per_term + operations * (0.03 + (is_sampled ? 2 / rows + 2 / columns + 4 / depth : 0));
}

double attention_cost(const Step& step, double operations) {
  const AttentionShape of(*BoundCall{step});
  const double scores = static_cast<double>(of.batch * of.heads) * of.band_area();
  const double once =
      30 * scores + 1.3 * operations + 30 * static_cast<double>(volume(step.outputs[0].shape));
  return once * (step.dtype == DType::f64 ? 5 : 1) * (step.outputs.size() > 1 ? 1.5 : 1);
}

double step_cost(const Step& step) {
  double elements = 0;
  double filling = 0;
  for (std::size_t i = 0; i < step.operand_count(); ++i) {
    const Operand& operand = step.operand(i);
    const auto count = static_cast<double>(volume(operand.shape));
    elements += count;
    filling +=
        count * (!operand.is_output() && is_float(operand.dtype) && RowData::applies(step, i) ? 35 : 14);
  }
  if (has_empirical_bound(*step.op)) {
    const Outline outline = outline_of(step);
    const double once = 1.5e6 + 200 * (elements + 2 * outline_rules(*step.op).size(*step.op, outline.sides));
    return once * static_cast<double>(step.outputs.size());
  }
  const double operations = element_operations(*BoundCall(step));
  if (operations == 0) return 2e5 + filling;
  if (step.op->family() == Family::attention) return 2e5 + filling + attention_cost(step, operations);
  if (multiplies(*step.op)) return 2e5 + filling + product_cost(step, operations);
  const double flops =
      step.op->flops + (step.op->has(attribute::inner) ? op_of(step.attributes.inner).flops : 0);
  const bool is_slow = step.dtype == DType::f64 && flops > 1;
  const double per_element = step.op->family() == Family::reduction ? 6 : 18 + 8 * std::min(flops, 5.0);
  return 2e5 + filling + operations * per_element * (is_slow ? 3 : 1);
}

}  // namespace

bool is_small(const Case& steps) {
  return std::ranges::all_of(steps, [](const Step& step) {
    return outline_rules(*step.op).size(*step.op, outline_of(step).sides) <= 4096;
  });
}

double cost_of(const Case& steps) {
  double nanoseconds = 0;
  for (const Step& step : steps) nanoseconds += step_cost(step);
  return nanoseconds * 1e-9;
}

}  // namespace stridecheck::conformance
