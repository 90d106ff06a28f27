#include "stridecheck/conformance/generate/custom_draft.hpp"

#include "stridecheck/conformance/generate/shapes.hpp"
#include "stridecheck/core/custom_op.hpp"

namespace stridecheck::conformance {
namespace {

constexpr double most_elements = 1 << 20;
/// Where the scenario makes several symbols large, and one operand may have them all.
constexpr double most_wished_elements = 1 << 18;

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

/// The shape speaks only for one input's symbols. Any other must have its turn at the longest extent.
void move_longest(Binding& binding, Random& random) {
  if (binding.symbols.size() < 2 || !random.one_in(2)) return;
  const auto longest =
      std::ranges::max_element(binding.symbols, {}, [](const auto& entry) { return entry.second; });
  const auto other = std::next(binding.symbols.begin(), random.below(std::ssize(binding.symbols)));
  std::swap(longest->second, other->second);
}

}  // namespace

void draft_custom(Step& step, const Dims& shape, const Wishes& wishes, Random& random) {
  const CustomOp& custom = *step.op->custom;
  Binding binding = bind_around(custom, shape, random);
  move_longest(binding, random);
  for (const auto& [symbol, extent] : wishes.symbols) binding.symbols[symbol] = extent;
  std::vector<Index*> extents;
  for (Index& extent : binding.batch) extents.push_back(&extent);
  for (auto& [symbol, extent] : binding.symbols) extents.push_back(&extent);
  const double most = wishes.symbols.empty() && wishes.tile == 1 ? most_elements : most_wished_elements;
  while (!extents.empty() && largest_operand(custom, binding) > most) {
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
