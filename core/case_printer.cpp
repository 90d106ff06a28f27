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
std::string spelling_of(bool value) { return value ? "true" : "false"; }
std::string spelling_of(const Choice& value) { return std::string(name_of(value)); }
std::string spelling_of(OpId value) { return std::string(name_of(value)); }
std::string spelling_of(DType value) { return std::string(name_of(value)); }
std::string spelling_of(Worded auto value) { return std::string(name_of(value)); }
std::string spelling_of(const std::optional<double>& value) { return value ? spelling_of(*value) : "auto"; }
std::string spelling_of(const std::optional<Index>& value) { return value ? spelling_of(*value) : "all"; }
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
    for (const Access access : {Access::inout, Access::in, Access::out}) line += operands(step, access);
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
    if (step.operand(i).spec->arity == Arity::many) return nullptr;
    for (std::size_t earlier = 0; earlier < i; ++earlier) {
      const Operand& other = step.operand(earlier);
      if (other.spec->arity != Arity::many && are_aliases(other, step.operand(i))) return &other;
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
    if (const Operand* target = alias_target(step, i)) return std::string(target->name());
    const Operand& operand = step.operand(i);
    std::string text = fmt::format(
        "{}{}",
        operand.dtype == operand_dtype(*operand.spec, step.op->usual_typing(step.dtype), step.attributes)
            ? ""
            : name_of(operand.dtype),
        to_string(operand.shape));
    if (operand.strides != row_major_strides(operand.shape)) text += ':' + to_string(operand.strides);
    if (operand.offset != 0) text += fmt::format("+{}", operand.offset);
    if (!operand.storage.empty() && views_.at(operand.storage) > 1) {
      text += '@' + written_name(operand.storage);
    }
    return text;
  }

  /// Whether the parser would give the step these outputs if its line left them out.
  bool are_implied(const Step& step, std::size_t first, std::size_t last) const {
    const Operand& output = step.operand(first);
    if (output.spec->access != Access::out || output.spec->arity == Arity::optional ||
        step.op->signature->operand_count() == 1)
      return false;
    if (step.op->signature->broadcasts_to_out && output.shape != infer_shape(*BoundCall(step))) return false;
    for (std::size_t i = first; i < last; ++i) {
      if (value(step, i) != to_string(step.operand(i).shape)) return false;
    }
    return true;
  }

  /// Access::in stands for all the inputs.
  std::string operands(const Step& step, Access access) const {
    std::string text;
    for (std::size_t first = 0, last = 0; first < step.operand_count(); first = last) {
      const OperandSpec& spec = *step.operand(first).spec;
      while (last < step.operand_count() && step.operand(last).spec == &spec) ++last;
      if ((spec.is_output() ? spec.access : Access::in) != access || are_implied(step, first, last)) continue;
      for (std::size_t i = first; i < last;) {
        const std::string written = value(step, i);
        std::size_t copies = 0;
        for (; i < last && value(step, i) == written; ++i) ++copies;
        text += fmt::format(" {}={}{}", spec.name, written, copies > 1 ? fmt::format("*{}", copies) : "");
      }
    }
    return text;
  }

  std::map<std::string, int> views_;
};

}  // namespace

std::string attribute_text(const Attributes& attributes, const AttributeSpec& spec) {
  return spec.visit(attributes, [](const auto& value) { return spelling_of(value); });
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
