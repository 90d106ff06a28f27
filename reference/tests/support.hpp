#pragma once

#include <vector>

#include "stridecheck/core/case_line.hpp"
#include "stridecheck/reference/reference.hpp"

namespace stridecheck::reference {

using Values = std::vector<double>;

/// What the reference expects of a case line whose operands hold these values, in memory order:
/// the inputs, then `out` if the op reads it.
inline std::vector<Expected> expectations(std::string_view line, const std::vector<Values>& operands,
                                          Rules rules = {}) {
  const Step step = parse_case(line).steps.at(0);
  std::vector<std::vector<std::byte>> buffers(step.operand_count());
  std::vector<void*> addresses;
  for (std::size_t k = 0; k < step.operand_count(); ++k) {
    const Operand& operand = step.operand(k);
    const Index size = bytes_of(operand.dtype);
    buffers[k].resize(static_cast<std::size_t>(operand.reach().size() * size));
    for (Index i = 0; k < operands.size() && i < operand.reach().size(); ++i) {
      const double value = operands[k].at(i);
      store_bits(&buffers[k][i * size], operand.dtype,
                 is_float(operand.dtype) ? float_bits(operand.dtype, value)
                                         : integer_bits(operand.dtype, static_cast<std::int64_t>(value)));
    }
    addresses.push_back(buffers[k].data() - operand.reach().first * size);
  }
  std::vector<Expected> all(static_cast<std::size_t>(volume(step.outputs[0].shape)));
  evaluate(*BoundCall(step, addresses), rules,
           [&](Index position, const Expected& expected) { all.at(position) = expected; });
  return all;
}

inline Values answers(std::string_view line, const std::vector<Values>& operands) {
  const DType dtype = parse_case(line).steps.at(0).outputs[0].dtype;
  Values values;
  for (const Expected& expected : expectations(line, operands)) {
    const Bits bits = expected.answer(dtype);
    values.push_back(is_float(dtype) ? float_value(dtype, bits)
                                     : static_cast<double>(integer_value(dtype, bits)));
  }
  return values;
}

}  // namespace stridecheck::reference
