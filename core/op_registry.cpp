#include "stridecheck/core/op_registry.hpp"

#include <list>

namespace stridecheck {
namespace {

/// The latest first. None is ever dropped, since cases point to their ops.
std::list<Definition>& definitions() {
  static std::list<Definition> all;
  return all;
}

}  // namespace

const Op& define_op(std::string_view definition, Oracle oracle, std::string file) {
  std::list<Definition> read;
  Definition& made = read.emplace_back(definition);
  const Op* known = find_known_op(made.op.name);
  if (known != nullptr && known->definition != nullptr && !oracle.answer &&
      known->definition->text == definition)
    return *known;
  made.oracle = std::move(oracle);
  made.file = std::move(file);
  definitions().splice(definitions().begin(), read);
  return made.op;
}

void restore_built_in_ops() {
  for (Definition& definition : definitions())
    definition.is_withdrawn |= find_op(definition.op.name) != nullptr;
}

const Op* find_known_op(std::string_view name) {
  for (const Definition& definition : definitions()) {
    if (definition.op.name == name && !definition.is_withdrawn) return &definition.op;
  }
  return find_op(name);
}

const Op& op_named(std::string_view name) {
  if (const Op* op = find_known_op(name)) return *op;
  if (name.starts_with(built_in_prefix)) return op_of(built_in_op_named(name.substr(built_in_prefix.size())));
  refuse("unknown op '{}'; `stridecheck list` shows the built-in ones, and --import FILE.py adds your own",
         name);
}

std::vector<const Op*> all_ops() {
  std::vector<const Op*> ops;
  for (const Op& op : op_table) {
    if (find_known_op(op.name) == &op) ops.push_back(&op);
  }
  for (const Definition& definition : definitions()) {
    if (find_known_op(definition.op.name) == &definition.op) ops.push_back(&definition.op);
  }
  return ops;
}

}  // namespace stridecheck
