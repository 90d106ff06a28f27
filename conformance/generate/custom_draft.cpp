#include "stridecheck/conformance/generate/custom_draft.hpp"

#include "stridecheck/conformance/generate/shapes.hpp"
#include "stridecheck/core/custom_op.hpp"

namespace stridecheck::conformance {
namespace {

constexpr double most_elements = 1 << 20;

double largest_operand(const CustomOp& custom, const Binding& binding) {
  double most = 0;
  for (const OperandPattern& operand : custom.operands) {
    double elements = 1;
    for (const Index extent : operand.shape(binding)) {
      elements *= static_cast<double>(std::max<Index>(extent, 1));
    }
    most = std::max(most, elements);
  }
  return most;
}

Binding bind_around(const CustomOp& custom, const Dims& shape, Random& random) {
  const auto axes = [](const OperandPattern& operand) {
    return std::ssize(operand.terms) + (operand.batch_position ? 1 : 0);
  };
  const OperandPattern& model =
      *std::ranges::max_element(std::span(custom.operands).first(custom.input_count), {}, axes);
  Index batch_room = max_rank;
  for (const OperandPattern& operand : custom.operands) {
    if (operand.batch_position) batch_room = std::min(batch_room, max_rank - std::ssize(operand.terms));
  }
  const auto terms = static_cast<int>(model.terms.size());
  const auto spare =
      static_cast<int>(model.batch_position ? std::clamp<Index>(shape.size() - terms, 0, batch_room) : 0);
  const Dims fitted = shapes::with_rank(shape, terms + spare);

  Binding binding;
  if (const std::optional<int> first = model.batch_position) {
    binding.batch = {fitted.begin() + *first, fitted.begin() + *first + spare};
  }
  for (int t = 0; t < terms; ++t) {
    if (!model.terms[t].symbols.empty()) {
      binding.symbols.try_emplace(model.terms[t].symbols.back(), fitted[model.axis_of(t, fitted.size())]);
    }
  }
  for (const OperandPattern& operand : custom.operands) {
    for (const Term& term : operand.terms) {
      for (const std::string& symbol : term.symbols) {
        binding.symbols.try_emplace(symbol, random.between(2, term.symbols.size() > 1 ? 4 : 40));
      }
    }
  }
  return binding;
}

}  // namespace

void draft_custom(Step& step, const Dims& shape, Random& random) {
  const CustomOp& custom = *step.op->custom;
  Binding binding = bind_around(custom, shape, random);
  std::vector<Index*> extents;
  for (Index& extent : binding.batch) extents.push_back(&extent);
  for (auto& [symbol, extent] : binding.symbols) extents.push_back(&extent);
  while (!extents.empty() && largest_operand(custom, binding) > most_elements) {
    Index& largest = *std::ranges::max(extents, {}, [](const Index* extent) { return *extent; });
    if (largest < 2) break;
    largest /= 2;
  }
  for (const OperandPattern& operand : custom.operands) {
    if (!operand.limit) continue;
    for (const std::string& symbol : operand.limit->symbols) {
      binding.symbols[symbol] = std::max<Index>(binding.symbols[symbol], 1);
    }
  }
  for (const OperandPattern& input : std::span(custom.operands).first(custom.input_count)) {
    step.inputs.push_back(dense_operand(input.name, input.dtype.value_or(step.dtype), input.shape(binding)));
  }
  // From the inputs alone, which tell less than the binding where an extent is 0.
  add_dense_output(step);
}

}  // namespace stridecheck::conformance
