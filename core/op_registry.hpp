// The ops that this process knows: the table's, and those that have been defined.
#pragma once

#include <vector>

#include "stridecheck/core/definition.hpp"

namespace stridecheck {

/// Before a name, it means the built-in op even if a user's has taken its place.
inline constexpr std::string_view built_in_prefix = "stridecheck::";

/// Takes the place of any earlier op of its name, also of a built-in one. Throws InputError.
const Op& define_op(std::string_view definition, Oracle oracle = {}, std::string file = "");

/// Gives the built-in ops their names back.
void restore_built_in_ops();

const Op* find_known_op(std::string_view name);
/// Throws InputError.
const Op& op_named(std::string_view name);

std::vector<const Op*> all_ops();

}  // namespace stridecheck
