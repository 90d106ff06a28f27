#include "stridecheck/conformance/explain/remedies.hpp"

#include <numeric>

#include "stridecheck/conformance/generate/dimensions.hpp"
#include "stridecheck/core/case_line.hpp"
#include "stridecheck/core/work.hpp"

namespace stridecheck::conformance {
namespace {

constexpr double most_operations = 1 << 24;

void add_for_operand(std::vector<Remedy>& all, const Step& step, std::string_view name) {
  const std::string shown = (name == "xs" ? "every " : "") + std::string(name);
  const auto add = [&](const std::string& text, void (*change)(Operand&)) {
    all.push_back({text, [name, change](Step& changed) {
                     for (std::size_t i = 0; i < changed.operand_count(); ++i) {
                       if (changed.operand(i).name == name) change(changed.operand(i));
                     }
                   }});
  };
  add("when " + shown + " is dense",
      [](Operand& operand) { operand.strides = row_major_strides(operand.shape); });
  add("when " + shown + " has no offset", [](Operand& operand) { operand.offset = 0; });
  all.back().kind = Remedy::Kind::offset;
  const auto* spec = std::ranges::find(step.op->signature->inputs, name, &InputSpec::name);
  if (spec == step.op->signature->inputs.end() || spec->arity != Arity::optional) return;
  all.push_back({"without " + shown, [name](Step& changed) {
                   std::erase_if(changed.inputs, [&](const Operand& input) { return input.name == name; });
                 }});
}

void add_for_attributes(std::vector<Remedy>& all, const Op& op) {
  const Attributes defaults = default_attributes(op);
  for (const AttributeSpec& spec : op.signature->attributes) {
    if (spec.required) continue;
    all.push_back(
        {fmt::format("with {}={}", spec.name, attribute_text(defaults, spec)), [&spec, defaults](Step& step) {
           std::visit([&](auto field) { step.attributes.*field = defaults.*field; }, spec.field);
         }});
  }
  if (op.has(attribute::order)) {
    all.push_back({"when no axis moves", [](Step& step) {
                     std::iota(step.attributes.order.begin(), step.attributes.order.end(), 0);
                   }});
  }
  if (op.family() == Family::reshape) {
    all.push_back(
        {"with no -1 in the shape", [](Step& step) { step.attributes.shape = step.outputs[0].shape; }});
  }
  if (op.family() == Family::cat) {
    all.push_back({"with two inputs",
                   [](Step& step) { step.inputs.resize(std::min<std::size_t>(step.inputs.size(), 2)); },
                   Remedy::Kind::size});
  }
  if (op.has(attribute::value)) {
    all.push_back({"with value=2", [](Step& step) { step.attributes.value = 2; }});
  }
}

/// `extent` is told whether a dimension is the last axis of some operand.
void add_for_size(std::vector<Remedy>& all, const char* text, Index (*extent)(Index, bool)) {
  const auto resize = [extent](Step& step) {
    for (std::size_t i = 0; i < dimensions_of(step).size(); ++i) {
      const Dimension dimension = dimensions_of(step)[i];
      const bool is_last = std::ranges::any_of(dimension.uses, [&](const Dimension::Use& use) {
        return use.axis + 1 == step.operand(use.operand).shape.size();
      });
      step = resized(step, dimension, extent(dimension.extent, is_last)).value_or(step);
    }
  };
  all.push_back({text, resize, Remedy::Kind::size});
}

}  // namespace

std::optional<Case> remedied(Case steps, const Remedy& remedy) {
  for (Step& step : steps) {
    const double before = element_operations(*BoundCall(step));
    remedy.apply(step);
    std::optional<Step> valid = refitted(std::move(step));
    if (!valid || element_operations(*BoundCall(*valid)) > std::max(before, most_operations)) {
      return std::nullopt;
    }
    step = std::move(*valid);
  }
  return steps;
}

std::vector<Remedy> remedies_for(const Case& steps) {
  const Step& last = steps.back();
  std::vector<Remedy> all;
  for (std::size_t i = 0; i < last.operand_count(); ++i) {
    if (i == 0 || last.operand(i).name != last.operand(i - 1).name) {
      add_for_operand(all, last, last.operand(i).name);
    }
  }
  all.push_back({"when no operands share memory", [](Step& step) {
                   for (std::size_t i = step.operand_count(); i-- > 0;) {
                     if (shares_storage(step, i)) step.operand(i).storage.clear();
                   }
                 }});
  all.push_back({"with data=normal", [](Step& step) { step.data = Data::normal; }});
  add_for_attributes(all, *last.op);
  add_for_size(all, "when no axis is empty", [](Index extent, bool) { return std::max<Index>(extent, 1); });
  add_for_size(all, "when the last axis is a multiple of 64",
               [](Index extent, bool is_last) { return is_last ? round_up(extent, 64) : extent; });
  add_for_size(all, "when there is one row",
               [](Index extent, bool is_last) { return is_last ? extent : std::min<Index>(extent, 1); });
  add_for_size(all, "when no extent is above 4",
               [](Index extent, bool) { return std::min<Index>(extent, 4); });

  // Were refitting alone to change the case, each remedy would get the credit for that.
  const std::optional<Case> unchanged = remedied(steps, {"", [](Step&) {}});
  const std::string line = to_line(unchanged.value_or(steps));
  std::erase_if(all, [&](const Remedy& remedy) {
    const std::optional<Case> changed = remedied(steps, remedy);
    return !changed || to_line(*changed) == line;
  });
  return all;
}

}  // namespace stridecheck::conformance
