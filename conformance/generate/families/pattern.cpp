// Ops whose shapes are written with symbols.
#include "stridecheck/conformance/generate/families/family.hpp"
#include "stridecheck/conformance/generate/shapes.hpp"
#include "stridecheck/core/pattern/solver.hpp"

namespace stridecheck::conformance {
namespace {

constexpr double most_elements = 1 << 20;
/// Where the scenario makes several symbols large, and one operand may have them all.
constexpr double most_chosen_elements = 1 << 18;

/// Those of an extent that cases vary.
std::vector<Expression> symbols_in(const Op& op, const Expression& extent) {
  std::vector<Expression> found;
  extent.for_each_part([&](const Expression& part) {
    const auto is_it = [&](const Expression& symbol) {
      return symbol.kind() == part.kind() && symbol.name() == part.name();
    };
    if (std::ranges::any_of(op.signature->pattern->symbols, is_it)) found.push_back(part);
  });
  return found;
}

/// How many axes `...` may stand for.
int batch_room(const Op& op) {
  std::optional<Index> room;
  for (std::size_t i = 0; i < op.signature->operand_count(); ++i) {
    const OperandPattern& pattern = *op.signature->operand(i).pattern;
    if (pattern.batch_position)
      room = std::min(room.value_or(max_rank), max_rank - std::ssize(pattern.extents));
  }
  return static_cast<int>(room.value_or(0));
}

/// The operand with the most axes takes as much of the shape as it can.
void bind_to_shape(Draft& d, Binding& binding) {
  const Op& op = *d.step.op;
  const auto axes = [](const OperandSpec* spec) {
    return spec->access == Access::out
               ? -1
               : std::ssize(spec->pattern->extents) + (spec->pattern->batch_position ? 1 : 0);
  };
  const OperandPattern& model = *std::ranges::max(op.signature->operands(), {}, axes)->pattern;
  const int room = batch_room(op);
  const auto extents = static_cast<int>(model.extents.size());
  const auto spare =
      static_cast<int>(model.batch_position ? std::clamp<Index>(d.shape.size() - extents, 0, room) : 0);
  const Dims fitted = shapes::with_rank(d.shape, extents + spare);
  if (const std::optional<int> first = model.batch_position) {
    binding.batch = {fitted.begin() + *first, fitted.begin() + *first + spare};
  } else if (room > 0) {
    binding.batch = shapes::small(d.random.below(std::min(room, 2) + 1), d.random);
  }
  for (int e = 0; e < extents; ++e) {
    const std::vector<Expression> symbols = symbols_in(op, model.extents[e]);
    if (!symbols.empty()) binding.symbols.try_emplace(symbols.back().key(0), fitted[model.axis_of(e, spare)]);
  }
}

void bind_others(Draft& d, Binding& binding) {
  const Op& op = *d.step.op;
  bind_rest(op, binding, [&](const Expression& symbol) {
    for (const OperandSpec* spec : op.signature->operands()) {
      for (const Expression& extent : spec->pattern->extents) {
        const std::vector<Expression> symbols = symbols_in(op, extent);
        const bool is_factor = symbols.size() > 1 && !extent.has(Expression::Kind::add) &&
                               !extent.has(Expression::Kind::subtract);
        if (std::ranges::count(symbols, symbol.name(), &Expression::name) > 0)
          return d.random.between(2, is_factor ? 4 : 40);
      }
    }
    return Index{1};
  });
}

/// The shape speaks only for one operand's symbols. Any other must have its turn at the longest extent.
void move_longest(std::span<Index* const> symbols, Random& random) {
  if (symbols.size() < 2 || !random.one_in(2)) return;
  std::swap(*std::ranges::max(symbols, {}, [](const Index* extent) { return *extent; }),
            *symbols[random.below(std::ssize(symbols))]);
}

Binding wanted_binding(Draft& d, double most) {
  const Op& op = *d.step.op;
  Binding binding = bind_attributes(op, d.step.attributes);
  if (has_list(op)) binding.items = d.options.inputs.value_or(d.random.between(1, 4));
  bind_to_shape(d, binding);
  bind_others(d, binding);
  std::vector<Index*> extents;
  for (auto& [symbol, extent] : binding.symbols) {
    if (op.signature->find_attribute(symbol) == nullptr) extents.push_back(&extent);
  }
  move_longest(extents, d.random);
  for (const Expression& symbol : op.signature->pattern->symbols) {
    const auto chosen = d.options.symbols.find(symbol.name());
    if (chosen != d.options.symbols.end()) binding.symbols[symbol.key(0)] = chosen->second;
  }
  if (d.options.batch) binding.batch = *d.options.batch;
  for (Index& extent : binding.batch) extents.push_back(&extent);
  while (!extents.empty() && largest_operand(op, binding) > most) {
    Index& largest = *std::ranges::max(extents, {}, [](const Index* extent) { return *extent; });
    if (largest < 2) break;
    largest /= 2;
  }
  return binding;
}

/// If the backend's conditions cannot be met, the case is outside them, and is counted as left out.
std::optional<Binding> valid_binding(Draft& d) {
  const Op& op = *d.step.op;
  const double most = d.options.most_elements.value_or(
      d.options.symbols.empty() && d.options.tile == 1 ? most_elements : most_chosen_elements);
  const Binding wanted = wanted_binding(d, most);
  Binding least = bind_attributes(op, d.step.attributes);
  bind_rest(op, least, [](const Expression&) { return 1; });
  for (const std::span<const Relation> relations : {d.options.relations, {}}) {
    if (auto found = nearest_solution(op, wanted, relations, 4 * most)) return found;
    if (auto found = nearest_solution(op, least, relations, most_elements_at_least_size)) return found;
  }
  return std::nullopt;
}

Dims broadcast_from(Dims shape, Random& random) {
  for (Index& extent : shape) extent = random.one_in(2) ? 1 : extent;
  while (!shape.empty() && shape[0] == 1 && random.one_in(2)) shape.erase(0);
  return shape;
}

void draw_pattern(Draft& d) {
  const Op& op = *d.step.op;
  for (std::size_t i = 0; i < op.signature->attributes.size(); ++i) {
    const std::span<const AttributeValue> values = op.signature->attributes[i].values;
    d.step.attributes.others[i] = values[d.random.below(std::ssize(values))];
  }
  d.pin_attributes();
  std::optional<Binding> binding = valid_binding(d);
  if (!binding) {
    // The definition was checked to have a solution with these.
    d.step.attributes = default_attributes(op);
    binding = valid_binding(d);
  }
  if (!binding) refuse("{}: no sizes were found that meet all that it requires", op.name);
  for (const OperandSpec* spec : op.signature->operands()) {
    if (!d.keeps(*spec)) continue;
    const bool broadcasts = spec->pattern->broadcasts && (d.options.broadcast || d.random.one_in(2));
    for (Index item = 0; item < (spec->arity == Arity::many ? binding->items : 1); ++item) {
      const Dims shape = spec->pattern->shape(*binding, item).value_or(Dims{});
      d.step.add(*spec, d.typing, broadcasts ? broadcast_from(shape, d.random) : shape);
    }
  }
  // What is read tells less than the binding where an extent is 0, or is broadcast.
  if (std::optional<Step> valid = refitted(d.step)) {
    d.step = std::move(*valid);
    return;
  }
  const DraftOptions plainer{.every_input = d.options.every_input};
  d.step = draft(op, d.typing, shapes::small(2, d.random), plainer, d.random);
}

void link_pattern(Dimensions& d) {
  const Binding binding = bind_symbols(*BoundCall(d.step));
  const auto use = [&](std::size_t operand, int axis) {
    const OperandPattern& pattern = *d.step.operand(operand).spec->pattern;
    const int whole_rank =
        static_cast<int>(pattern.extents.size()) + (pattern.batch_position ? binding.batch.size() : 0);
    d.use(operand, axis - whole_rank + d.rank(operand));
  };
  for (int axis = 0; axis < binding.batch.size(); ++axis) {
    d.begin(binding.batch[axis]);
    for (std::size_t i = 0; i < d.step.operand_count(); ++i) {
      if (const std::optional<int> position = d.step.operand(i).spec->pattern->batch_position)
        use(i, *position + axis);
    }
  }
  for (const Expression& symbol : d.step.op->signature->pattern->symbols) {
    for (Index item = 0; item < (symbol.is_per_item() ? std::min<Index>(binding.items, most_listed) : 1);
         ++item) {
      const std::string key = symbol.key(item);
      if (!binding.symbols.contains(key)) continue;
      d.begin(binding.symbols.at(key), key);
      for (std::size_t i = 0; i < d.step.operand_count(); ++i) {
        const OperandPattern& pattern = *d.step.operand(i).spec->pattern;
        for (int e = 0; e < std::ssize(pattern.extents); ++e) {
          if (std::ranges::count(pattern.extents[e].keys(d.step.item_of(i), binding.items), key) > 0) {
            use(i, pattern.axis_of(e, binding.batch.size()));
          }
        }
      }
    }
  }
}

bool resize_pattern(Step& step, const Dimension& dimension, Index extent) {
  if (dimension.name.empty()) return resize_axes(step, dimension, extent);
  const Binding before = bind_symbols(*BoundCall(step));
  Binding after = before;
  after.symbols[dimension.name] = extent;
  for (std::size_t i = 0; i < step.operand_count(); ++i) {
    Operand& operand = step.operand(i);
    const std::optional<Dims> old_whole = operand.spec->pattern->shape(before, step.item_of(i));
    const std::optional<Dims> whole = operand.spec->pattern->shape(after, step.item_of(i));
    if (!old_whole || !whole) return false;
    Dims shape = operand.shape;
    for (int back = 1; back <= shape.size(); ++back) {
      Index& own = shape[shape.size() - back];
      if (own == (*old_whole)[whole->size() - back]) own = (*whole)[whole->size() - back];
    }
    change_shape(operand, shape);
  }
  return true;
}

/// The sides are the batch, if there is one, and then these. Any further symbol stays small.
std::span<const Expression> side_symbols(const Op& op) {
  const std::vector<Expression>& symbols = op.signature->pattern->symbols;
  return std::span(symbols).first(std::min<std::size_t>(symbols.size(), batch_room(op) > 0 ? 5 : 6));
}

std::vector<std::string> pattern_sides(const Op& op) {
  std::vector<std::string> names(batch_room(op) > 0 ? 1 : 0, "the batch");
  for (const Expression& symbol : side_symbols(op)) names.push_back(symbol.name());
  return names;
}

std::vector<Level> pattern_forms(const Op& op) {
  const auto broadcasts = [](const OperandSpec& spec) { return spec.pattern->broadcasts; };
  if (std::ranges::none_of(op.signature->inputs, broadcasts)) return {};
  return {{"no broadcasting", 1}, {"broadcasting", 1}};
}

Outline pattern_outline(const Step& step) {
  const Binding binding = bind_symbols(*BoundCall(step));
  Outline outline{step.operand(0).shape.size(), 0, {}};
  if (batch_room(*step.op) > 0) outline.sides.push_back(volume(binding.batch));
  for (const Expression& symbol : side_symbols(*step.op)) {
    const auto found = binding.symbols.find(symbol.key(0));
    outline.sides.push_back(found != binding.symbols.end() ? found->second : 1);
  }
  for (std::size_t i = 0; i < step.inputs.size(); ++i) {
    const OperandPattern& pattern = *step.inputs[i].spec->pattern;
    if (pattern.broadcasts && step.inputs[i].shape != pattern.shape(binding, step.item_of(i)))
      outline.form = 1;
  }
  return outline;
}

double pattern_size(const Op& op, const Sides& sides) {
  Binding binding = bind_attributes(op, default_attributes(op));
  const Index* next = sides.begin();
  if (batch_room(op) > 0) binding.batch = {*next++};
  for (const Expression& symbol : side_symbols(op)) binding.symbols[symbol.key(0)] = *next++;
  bind_rest(op, binding, [](const Expression&) { return 2; });
  double size = largest_operand(op, binding);
  // The reference may pair any two symbols, as attention does its lengths.
  for (int i = 0; i < sides.size(); ++i) {
    for (int j = 0; j < i; ++j)
      size = std::max(size, static_cast<double>(sides[i]) * static_cast<double>(sides[j]));
  }
  return std::max(size, OutlineRules{}.size(op, sides) / 64);
}

Step draw_pattern_outline(const Op& op, Typing typing, const Outline& outline, const DraftOptions& given,
                          Random& random) {
  DraftOptions options = given;
  const Index* next = outline.sides.begin();
  if (const int room = batch_room(op); room > 0) {
    const auto fixed = static_cast<int>(op.signature->operand(0).pattern->extents.size());
    options.batch = shapes::spread(*next, std::clamp(outline.rank - fixed, *next == 1 ? 0 : 1, room), random);
    ++next;
  }
  for (const Expression& symbol : side_symbols(op)) options.symbols[symbol.name()] = *next++;
  options.most_elements = std::max(4 * pattern_size(op, outline.sides), most_chosen_elements);
  options.broadcast = outline.form == 1;
  return draft(op, typing, {}, options, random);
}

}  // namespace

const FamilyRules pattern_rules{
    {pattern_sides, pattern_forms, pattern_outline, draw_pattern_outline, pattern_size},
    draw_pattern,
    link_pattern,
    one_variant,
    resize_pattern};

}  // namespace stridecheck::conformance
