#pragma once

#include <cstdint>

namespace stridecheck {

/// A row of the op table. op_table.hpp defines it, beside the rows.
enum class OpId : std::uint8_t;

}  // namespace stridecheck
