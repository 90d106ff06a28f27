#include "stridecheck/core/custom_op.hpp"

#include <list>

#include "stridecheck/core/scanner.hpp"

namespace stridecheck {
namespace {

constexpr std::size_t most_outputs = 3;
constexpr Index largest_factor = 1 << 16;

std::list<CustomOp>& defined() {
  static std::list<CustomOp> ops;
  return ops;
}

Term read_term(Scanner& in) {
  Term term;
  do {
    if (in.peek() < '0' || in.peek() > '9') {
      term.symbols.emplace_back(in.word("a number or a symbol"));
      continue;
    }
    const Index factor = in.integer();
    if (factor < 1 || factor > largest_factor / term.factor) {
      refuse("a fixed extent must be from 1 to {}", largest_factor);
    }
    term.factor *= factor;
  } while (in.accept('*'));
  return term;
}

OperandPattern read_operand(Scanner& in) {
  OperandPattern operand;
  operand.name = in.word("an operand's name");
  in.expect(':');
  if (in.peek() != '[') operand.dtype = dtype_named(in.word("[shape]"));
  in.expect('[');
  while (in.peek() != ']') {
    if (in.peek() == '.' && !operand.batch_position) {
      for (int i = 0; i < 3; ++i) in.expect('.');
      operand.batch_position = static_cast<int>(operand.terms.size());
    } else {
      operand.terms.push_back(read_term(in));
    }
    if (!in.accept(',')) break;
  }
  in.expect(']');
  if (std::ssize(operand.terms) > max_rank) refuse("{} has a rank above {}", operand.name, max_rank);
  if (in.accept('<')) operand.limit = read_term(in);
  if (operand.limit && is_float(operand.dtype.value_or(DType::f32))) {
    refuse("{} has a limit, so it needs an integer dtype", operand.name);
  }
  return operand;
}

void read_operands(Scanner& in, CustomOp& custom) {
  in.expect('(');
  do {
    OperandPattern operand = read_operand(in);
    const bool reserved = operand.name == "data" || operand.name == "seed" || operand.name == "guard";
    if (reserved || custom.find(operand.name) != nullptr) refuse("the name {} is taken", operand.name);
    custom.operands.push_back(std::move(operand));
  } while (in.accept(','));
  in.expect(')');
}

/// Binds the one symbol of a term that has no value yet, if there is just one.
bool solve(const Term& term, Index extent, Binding& binding) {
  const std::string* unknown = nullptr;
  Index known = term.factor;
  for (const std::string& symbol : term.symbols) {
    const auto found = binding.symbols.find(symbol);
    if (found == binding.symbols.end()) {
      if (unknown != nullptr) return false;
      unknown = &symbol;
    } else if (__builtin_mul_overflow(known, found->second, &known)) {
      return false;
    }
  }
  if (unknown == nullptr) return false;
  binding.symbols[*unknown] = known == 0 ? 1 : extent / known;
  return true;
}

/// A case line gives only shapes, so they must tell every symbol.
void require_solvable(const CustomOp& custom) {
  const auto inputs = std::span(custom.operands).first(custom.input_count);
  Binding binding;
  for (bool solved = true; std::exchange(solved, false);) {
    for (const OperandPattern& input : inputs) {
      for (const Term& term : input.terms) solved |= solve(term, 1, binding);
    }
  }
  const bool has_batch =
      std::ranges::any_of(inputs, [](const auto& input) { return input.batch_position.has_value(); });
  for (const OperandPattern& operand : custom.operands) {
    if (operand.batch_position && !has_batch) refuse("{} has ..., but no input has", operand.name);
    std::vector<Term> terms = operand.terms;
    if (operand.limit) terms.push_back(*operand.limit);
    for (const Term& term : terms) {
      for (const std::string& symbol : term.symbols) {
        if (!binding.symbols.contains(symbol)) {
          refuse("the inputs' shapes do not tell {}, which {} has", symbol, operand.name);
        }
      }
    }
  }
}

void read_definition(Scanner& in, CustomOp& custom) {
  if (find_op(custom.name) != nullptr) refuse("this is a built-in op; choose another name");
  read_operands(in, custom);
  custom.input_count = custom.operands.size();
  in.expect('-');
  in.expect('>');
  read_operands(in, custom);
  if (!in.at_end()) in.fail("the end");
  if (custom.input_count > most_inputs || custom.outputs().size() > most_outputs) {
    refuse("an op has at most {} inputs and {} outputs", most_inputs, most_outputs);
  }
  if (const OperandPattern* out = custom.find("out"); out != nullptr && out < custom.outputs().data()) {
    refuse("only an output may be named out");
  }
  require_solvable(custom);
}

Dims first_output_shape(const Call& call) {
  const CustomOp& custom = *call.op->custom;
  return custom.outputs().front().shape(custom.bind(call));
}

}  // namespace

Index Term::value(const Binding& binding) const {
  Index product = factor;
  for (const std::string& symbol : symbols) {
    if (__builtin_mul_overflow(product, binding.symbols.at(symbol), &product)) refuse("an extent overflows");
  }
  return product;
}

Dims OperandPattern::shape(const Binding& binding) const {
  Dims extents;
  for (const Term& term : terms) extents.push_back(term.value(binding));
  for (int i = 0; batch_position && i < binding.batch.size(); ++i) {
    extents.insert(*batch_position + i, binding.batch[i]);
  }
  return extents;
}

std::vector<std::string> CustomOp::symbols() const {
  std::vector<std::string> all;
  for (const OperandPattern& operand : operands) {
    for (const Term& term : operand.terms) {
      std::ranges::copy_if(term.symbols, std::back_inserter(all),
                           [&](const std::string& symbol) { return std::ranges::count(all, symbol) == 0; });
    }
  }
  return all;
}

const OperandPattern* CustomOp::find(std::string_view operand) const {
  const auto found = std::ranges::find(operands, operand, &OperandPattern::name);
  return found == operands.end() ? nullptr : &*found;
}

Binding CustomOp::bind(std::span<const Dims> input_shapes) const {
  const auto refuse_shape = [&](std::size_t i) {
    refuse("{}: {} has shape {}, which does not fit {}", name, operands[i].name, to_string(input_shapes[i]),
           definition);
  };
  Binding binding;
  for (std::size_t i = input_count; i-- > 0;) {
    const int spare = input_shapes[i].size() - static_cast<int>(operands[i].terms.size());
    const std::optional<int> position = operands[i].batch_position;
    if (spare < 0 || (spare > 0 && !position)) refuse_shape(i);
    if (position) {
      binding.batch = {input_shapes[i].begin() + *position, input_shapes[i].begin() + *position + spare};
    }
  }
  // A symbol that stands alone is surer than one that is divided out of a product.
  for (std::size_t most_symbols = 1; most_symbols <= std::size_t{2} * max_rank; ++most_symbols) {
    for (std::size_t i = 0; i < input_count; ++i) {
      for (int t = 0; t < std::ssize(operands[i].terms); ++t) {
        const Term& term = operands[i].terms[t];
        if (term.symbols.size() <= most_symbols) {
          solve(term, input_shapes[i][operands[i].axis_of(t, input_shapes[i].size())], binding);
        }
      }
    }
  }
  for (std::size_t i = 0; i < input_count; ++i) {
    if (operands[i].shape(binding) != input_shapes[i]) refuse_shape(i);
  }
  return binding;
}

Binding CustomOp::bind(const Call& call) const {
  std::vector<Dims> shapes;
  for (const View& input : call.inputs) shapes.push_back(input.shape);
  return bind(shapes);
}

void CustomOp::check(const Call& call) const {
  if (call.output_count() != outputs().size()) {
    refuse("{}: expected {} outputs, but got {}", name, outputs().size(), call.output_count());
  }
  const Binding binding = bind(call);
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const OperandPattern& pattern = operands[i];
    const View& view = call.operand(i);
    const DType dtype = pattern.dtype.value_or(call.dtype());
    if (view.dtype != dtype || view.shape != pattern.shape(binding)) {
      refuse("{}: {} is {}{}, but must be {}{}", name, pattern.name, name_of(view.dtype),
             to_string(view.shape), name_of(dtype), to_string(pattern.shape(binding)));
    }
    if (pattern.limit && view.count() > 0 && pattern.limit->value(binding) == 0) {
      refuse("{}: {} has nothing to index", name, pattern.name);
    }
  }
}

const Op& define_op(std::string_view definition, Oracle oracle) {
  Scanner in(definition);
  CustomOp read;
  read.name = in.word("an op's name");
  read.definition = definition;
  read.oracle = std::move(oracle);
  try {
    read_definition(in, read);
  } catch (const InputError& error) {
    refuse("{}: {}", definition, error.what());
  }
  if (const Op* known = find_custom_op(read.name);
      known != nullptr && !read.oracle && known->custom->definition == definition) {
    return *known;
  }
  CustomOp& custom = defined().emplace_front(std::move(read));
  custom.signature = {Family::custom, {}, {}, first_output_shape};
  for (std::size_t i = 0; i < custom.input_count; ++i) {
    custom.signature.inputs.push_back({custom.operands[i].name});
  }
  custom.op = {static_cast<OpId>(op_table.size()), custom.name, &custom.signature, Takes::any_dtype, 1};
  custom.op.custom = &custom;
  const auto free = std::ranges::find(custom.operands, std::optional<DType>{}, &OperandPattern::dtype);
  if (free != custom.operands.end()) {
    custom.op.typed_operand = static_cast<std::size_t>(free - custom.operands.begin());
  }
  return custom.op;
}

const Op* find_custom_op(std::string_view name) {
  const auto found = std::ranges::find(defined(), name, &CustomOp::name);
  return found == defined().end() ? nullptr : &found->op;
}

std::vector<const Op*> all_ops() {
  std::vector<const Op*> ops;
  for (const Op& op : op_table) ops.push_back(&op);
  for (const CustomOp& custom : defined()) {
    if (find_custom_op(custom.name) == &custom.op) ops.push_back(&custom.op);
  }
  return ops;
}

}  // namespace stridecheck
