#include <cmath>
#include <map>

#include "stridecheck/core/case_line.hpp"
#include "stridecheck/core/validate.hpp"

namespace stridecheck {
namespace {

std::string spelling_of(Index value) { return std::to_string(value); }
std::string spelling_of(double value) { return fmt::format("{}", value); }
std::string spelling_of(const Scalar& value) {
  const bool keeps_sign = value.integer() != 0 || !std::signbit(value.real());
  return value.is_integer() && keeps_sign ? spelling_of(value.integer()) : spelling_of(value.real());
}
std::string spelling_of(OpId value) { return std::string(name_of(value)); }
std::string spelling_of(DType value) { return std::string(name_of(value)); }
std::string spelling_of(EpsOn value) { return std::string(name_of(value)); }
std::string spelling_of(const Dims& value) { return value.empty() ? "[]" : comma_separated(value); }
std::string spelling_of(const std::optional<Dims>& value) { return value ? spelling_of(*value) : "all"; }

class Printer {
 public:
  explicit Printer(const Case& steps) {
    // A storage needs a name only where some use of it cannot be written as `out=x`.
    for (const Step& step : steps) {
      for (std::size_t i = 0; i < step.operand_count(); ++i) {
        if (!step.operand(i).storage.empty() && alias_target(step, i) == nullptr) {
          ++views_[step.operand(i).storage];
        }
      }
    }
  }

  std::string print(const Step& step) const {
    std::string line = fmt::format("{} {}", step.op->name, name_of(step.dtype));
    const bool out_first = step.op->family() == Family::fused;
    if (out_first) line += outputs(step);
    line += inputs(step);
    if (!out_first) line += outputs(step);
    const Attributes defaults = default_attributes(*step.op);
    for (const AttributeSpec& spec : step.op->signature->attributes) {
      const std::string text = attribute_text(step.attributes, spec);
      if (spec.required || text != attribute_text(defaults, spec)) {
        line += fmt::format(" {}={}", spec.name, text);
      }
    }
    if (step.data != Data::normal) line += fmt::format(" data={}", data_names[static_cast<int>(step.data)]);
    if (step.seed != 0) line += fmt::format(" seed={}", step.seed);
    if (step.guard != Guard::end) line += fmt::format(" guard={}", guard_names[static_cast<int>(step.guard)]);
    return line;
  }

 private:
  static const Operand* alias_target(const Step& step, std::size_t i) {
    if (step.inputs.empty() || step.op->signature->inputs.back().arity == Arity::many) return nullptr;
    for (std::size_t earlier = 0; earlier < i; ++earlier) {
      if (are_aliases(step.operand(earlier), step.operand(i))) return &step.operand(earlier);
    }
    return nullptr;
  }

  /// The storage of an `out=x` has a name that cannot be written, and needs one if the two have parted.
  std::string written_name(std::string storage) const {
    if (storage.find('.') == std::string::npos) return storage;
    std::ranges::replace(storage, '.', '_');
    while (views_.contains(storage)) storage += '_';
    return storage;
  }

  std::string value(const Step& step, std::size_t i) const {
    if (const Operand* target = alias_target(step, i)) return std::string(target->name);
    const Operand& operand = step.operand(i);
    std::string text =
        fmt::format("{}{}", operand.dtype == usual_dtype(step, operand.name) ? "" : name_of(operand.dtype),
                    to_string(operand.shape));
    if (operand.strides != row_major_strides(operand.shape)) text += ':' + to_string(operand.strides);
    if (operand.offset != 0) text += fmt::format("+{}", operand.offset);
    if (!operand.storage.empty() && views_.at(operand.storage) > 1) {
      text += '@' + written_name(operand.storage);
    }
    return text;
  }

  std::string inputs(const Step& step) const {
    std::string text;
    for (std::size_t i = 0; i < step.inputs.size();) {
      const std::string_view name = step.inputs[i].name;
      const std::string first = value(step, i);
      std::size_t copies = 0;
      for (; i < step.inputs.size() && step.inputs[i].name == name && value(step, i) == first; ++i) {
        ++copies;
      }
      text += fmt::format(" {}={}", name, first);
      if (copies > 1) text += fmt::format("*{}", copies);
    }
    return text;
  }

  std::string outputs(const Step& step) const {
    const bool optional = !step.inputs.empty() && step.op->family() != Family::fused;
    std::string text;
    for (std::size_t i = step.inputs.size(); i < step.operand_count(); ++i) {
      const std::string written = value(step, i);
      // An output that follows from the inputs can be left out.
      const bool follows = optional && (!step.op->signature->broadcasts_to_out ||
                                        step.operand(i).shape == infer_shape(*BoundCall(step)));
      if (!follows || written != to_string(step.operand(i).shape)) {
        text += fmt::format(" {}={}", step.operand(i).name, written);
      }
    }
    return text;
  }

  std::map<std::string, int> views_;
};

}  // namespace

std::string attribute_text(const Attributes& attributes, const AttributeSpec& spec) {
  return std::visit([&](auto field) { return spelling_of(attributes.*field); }, spec.field);
}

std::string to_line(const Case& steps) {
  const Printer printer(steps);
  std::string line;
  for (const Step& step : steps) {
    if (!line.empty()) line += "; ";
    line += printer.print(step);
  }
  return line;
}

}  // namespace stridecheck
