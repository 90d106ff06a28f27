#include <set>

#include "stridecheck/core/case_line.hpp"
#include "stridecheck/core/scanner.hpp"
#include "stridecheck/core/validate.hpp"

namespace stridecheck {
namespace {

void read_value(Scanner& in, Index& value) { value = in.integer(); }
void read_value(Scanner& in, double& value) { value = in.number().real(); }
void read_value(Scanner& in, Scalar& value) { value = in.number(); }
void read_value(Scanner& in, OpId& value) { value = built_in_op_named(in.word("an op")); }
void read_value(Scanner& in, DType& value) { value = dtype_named(in.word("a dtype")); }
template <Worded Enum>
void read_value(Scanner& in, Enum& value) {
  value = value_named<Enum>(in.word("a name"));
}
void read_value(Scanner& in, Dims& value) { value = in.list(); }
void read_value(Scanner& in, std::optional<Dims>& value) { value = in.list(); }

void read_value(Scanner& in, std::optional<double>& value) {
  value = in.accept_word("auto") ? std::nullopt : std::optional(in.number().real());
}

void read_value(Scanner& in, std::optional<Index>& value) {
  value = in.accept_word("all") ? std::nullopt : std::optional(in.integer());
}

template <class Enum, class Names>
Enum read_choice(Scanner& in, const Names& names) {
  const std::string_view word = in.word("a name");
  const auto found = std::ranges::find(names, word);
  if (found != names.end()) return static_cast<Enum>(found - names.begin());
  std::string choices;
  for (const std::string_view name : names) choices += fmt::format(" {}", name);
  refuse("'{}' is not one of:{}", word, choices);
}

void read_value(Scanner& in, bool& value) {
  value = read_choice<bool>(in, std::array<std::string_view, 2>{"false", "true"});
}
void read_value(Scanner& in, Choice& value) { value.number = read_choice<std::size_t>(in, value.words); }

class StepParser {
 public:
  StepParser(Scanner& in, std::size_t step_number, std::size_t operands_left)
      : in_(in), step_number_(step_number), operands_left_(operands_left) {}

  Step parse() {
    step_.op = &op_named(in_.word("an op"));
    step_.attributes = default_attributes(*step_.op);
    try {
      in_.separate();
      step_.dtype = dtype_named(in_.word("a dtype"));
      while (!in_.at_end() && in_.peek() != ';') read_field();
      resolve_aliases();
      require_attributes();
    } catch (const InputError& error) {
      refuse("{}: {}{}{}", step_.op->name, field_, field_.empty() ? "" : ": ", error.what());
    }
    std::ranges::stable_sort(step_.inputs, {}, &Operand::spec);
    complete_outputs();
    validate_layouts(*BoundCall(step_));
    return std::move(step_);
  }

 private:
  struct Alias {
    const OperandSpec* spec;
    std::string_view target;
  };

  void read_field() {
    in_.separate();
    const std::string_view name = in_.word("name=value");
    const OperandSpec* operand = step_.op->signature->find_operand(name);
    const bool repeats = operand != nullptr && operand->arity == Arity::many;
    if (!seen_.insert(name).second && !repeats) refuse("{} is given twice", name);
    field_ = name;
    in_.expect('=');
    if (operand != nullptr) {
      read_operand(*operand);
    } else if (name == "data") {
      step_.data = read_choice<Data>(in_, data_names);
    } else if (name == "guard") {
      step_.guard = read_choice<Guard>(in_, guard_names);
    } else if (name == "seed") {
      step_.seed = in_.unsigned_integer();
    } else {
      read_attribute(name);
    }
    field_ = {};
  }

  void read_attribute(std::string_view name) {
    const Signature& signature = *step_.op->signature;
    if (const AttributeSpec* spec = signature.find_attribute(name)) {
      read_attribute_value(in_, step_.attributes, *spec);
      return;
    }
    std::string names;
    for (const OperandSpec& input : signature.inputs) names += fmt::format("{}, ", input.name);
    for (const AttributeSpec& attribute : signature.attributes) names += fmt::format("{}, ", attribute.name);
    for (const OperandSpec& output : signature.outputs) names += fmt::format("{}, ", output.name);
    refuse("no such operand or attribute; the names are {}data, seed and guard", names);
  }

  void read_operand(const OperandSpec& spec) {
    const bool repeats = spec.arity == Arity::many;
    Operand operand =
        dense_operand(spec, operand_dtype(spec, step_.op->usual_typing(step_.dtype), step_.attributes), {});
    if (in_.peek() != '[') {
      const std::string_view word = in_.word("[shape] or another operand's name");
      if (in_.peek() != '[') {
        if (repeats) refuse("expected [shape], but found '{}'", word);
        aliases_.push_back({&spec, word});
        return;
      }
      operand.dtype = dtype_named(word);
    } else if (spec.type == TypeOf::target) {
      awaits_target_ = true;
    }
    read_layout(operand);
    add(operand, repeats && in_.accept('*') ? in_.unsigned_integer() : 1);
  }

  void read_layout(Operand& operand) {
    operand.shape = in_.bracketed_list();
    if (const char* fault = shape_fault(operand.shape)) {
      refuse("shape {} {}", to_string(operand.shape), fault);
    }
    operand.strides = in_.accept(':') ? in_.bracketed_list() : row_major_strides(operand.shape);
    if (in_.accept('+')) operand.offset = in_.integer();
    if (operand.offset < 0 || operand.offset > max_size / 8) {
      refuse("offset {} is not 0 to 2^57", operand.offset);
    }
    if (in_.accept('@')) operand.storage = in_.word("a name for the storage");
  }

  void add(const Operand& operand, std::uint64_t copies) {
    if (copies > operands_left_) refuse("a case has at most {} operands", max_case_operands);
    operands_left_ -= copies;
    auto& list = operand.is_output() ? step_.outputs : step_.inputs;
    list.insert(list.end(), copies, operand);
  }

  void resolve_aliases() {
    // An alias may name another alias, so take first whichever has its target.
    while (!aliases_.empty()) {
      const auto ready =
          std::ranges::find_if(aliases_, [&](const Alias& a) { return find_operand(a.target) != nullptr; });
      if (ready == aliases_.end()) {
        refuse("{}={} names no operand that has a shape", aliases_.front().spec->name,
               aliases_.front().target);
      }
      Operand& target = *find_operand(ready->target);
      // No written name can hold a dot.
      if (target.storage.empty()) target.storage = fmt::format("{}.{}", target.name(), step_number_);
      Operand alias = target;
      alias.spec = ready->spec;
      add(alias, 1);
      aliases_.erase(ready);
    }
  }

  Operand* find_operand(std::string_view name) { return const_cast<Operand*>(step_.find(name)); }

  void require_attributes() const {
    for (const AttributeSpec& spec : step_.op->signature->attributes) {
      if (spec.required && !seen_.contains(spec.name)) refuse("attribute {} is missing", spec.name);
    }
  }

  void complete_outputs() {
    if (step_.operand_count() == 0 && step_.op->signature->inputs.empty()) {
      refuse("{}: operand {} is missing", step_.op->name, step_.op->signature->outputs.front().name);
    }
    // The attribute may come later in the line than the operand.
    for (Operand& output : step_.outputs) {
      if (awaits_target_ && output.spec->type == TypeOf::target) output.dtype = step_.attributes.to;
    }
    const OperandSpec& typed = step_.op->signature->operand(step_.op->signature->typed_operand);
    if (const Operand* first = step_.find(typed.name); first != nullptr && first->dtype != step_.dtype) {
      refuse("{}: {}{} is {}, but the line's dtype is {}", step_.op->name, typed.name,
             typed.arity == Arity::many ? "[0]" : "", name_of(first->dtype), name_of(step_.dtype));
    }
    // Without its `out`, a fused op adds to one of the inputs' shape.
    if (step_.outputs.empty() && step_.op->signature->broadcasts_to_out) {
      step_.add(step_.op->signature->outputs.front(), step_.dtype, {});
      step_.outputs.front() =
          dense_operand(*step_.outputs.front().spec, step_.dtype, infer_shape(*BoundCall(step_)));
    }
    add_dense_outputs(step_, step_.second_dtype() ? step_.typing() : step_.op->usual_typing(step_.dtype));
  }

  Scanner& in_;
  std::size_t step_number_;
  std::size_t operands_left_;
  Step step_;
  std::string_view field_;
  std::set<std::string_view> seen_;
  std::vector<Alias> aliases_;
  bool awaits_target_ = false;
};

/// What is written over them would put their values out of range.
void refuse_overlapping_indices(const Step& step) {
  const auto bytes = [](const Operand& operand) {
    return std::pair(operand.offset * bytes_of(operand.dtype),
                     (operand.offset + operand.reach().size()) * bytes_of(operand.dtype));
  };
  for (std::size_t i = 0; i < step.operand_count(); ++i) {
    const Operand& indices = step.operand(i);
    for (std::size_t j = 0;
         j < step.operand_count() && indices.spec->role == Role::index && !indices.storage.empty(); ++j) {
      const Operand& other = step.operand(j);
      if (j == i || other.storage != indices.storage || bytes(other).second <= bytes(indices).first ||
          bytes(indices).second <= bytes(other).first)
        continue;
      refuse("{}: {} holds indices, so {} cannot overlap it", step.op->name, step.operand_name(i),
             step.operand_name(j));
    }
  }
}

}  // namespace

void read_attribute_value(Scanner& in, Attributes& attributes, const AttributeSpec& spec) {
  spec.visit(attributes, [&](auto& value) { read_value(in, value); });
}

CaseLine parse_case(std::string_view line) {
  Scanner in(line);
  CaseLine parsed;
  std::size_t operands = 0;
  while (true) {
    const std::size_t left = max_case_operands - std::min(operands, max_case_operands);
    parsed.steps.push_back(StepParser(in, parsed.steps.size(), left).parse());
    refuse_overlapping_indices(parsed.steps.back());
    operands += parsed.steps.back().operand_count();
    if (!in.accept(';') || in.at_end()) break;
    in.separate();
  }
  parsed.text = in.tidy();
  if (parsed.text.ends_with(';')) parsed.text.pop_back();
  return parsed;
}

}  // namespace stridecheck
