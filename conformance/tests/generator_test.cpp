#include "stridecheck/conformance/generate/generator.hpp"

#include <gtest/gtest.h>

#include <set>

#include "stridecheck/conformance/generate/dimensions.hpp"
#include "stridecheck/conformance/generate/sample.hpp"
#include "stridecheck/conformance/judge/case_memory.hpp"
#include "stridecheck/core/case_line.hpp"

namespace stridecheck::conformance {
namespace {

bool applies(FaultClass fault, const Op& op, DType dtype) {
  switch (fault) {
    case FaultClass::scalar:
      return op.has(attribute::value) || op.has(attribute::alpha) || op.has(attribute::eps) ||
             op.has(attribute::correction) || op.has(attribute::scale) ||
             (broadcasts(op) && op.signature->inputs.size() == 2);
    case FaultClass::cancellation:
      return op.has(attribute::eps) || op.has(attribute::correction) || op.has(attribute::scale);
    case FaultClass::accumulator: return accumulates(op);
    case FaultClass::non_finite: return is_float(dtype) && op.id != OpId::fill;
    case FaultClass::input_strides:
    case FaultClass::zero_stride:
    case FaultClass::aliasing:
    case FaultClass::range:
    case FaultClass::mutation: return op.id != OpId::fill;
    default: return true;
  }
}

TEST(Generator, BeginsWithEveryClassThatApplies) {
  for (const Op& op : op_table) {
    for (const DType dtype : all_dtypes) {
      if (!op.takes(dtype)) continue;
      const Generator generator(op, dtype, 1);
      std::set<FaultClass> seen;
      for (Index i = 0; i < std::ssize(fault_class_names); ++i) seen.insert(generator.at(i).fault);
      for (std::size_t i = 0; i < fault_class_names.size(); ++i) {
        const auto fault = static_cast<FaultClass>(i);
        EXPECT_EQ(seen.contains(fault), applies(fault, op, dtype))
            << op.name << ' ' << name_of(dtype) << ' ' << name_of(fault);
      }
    }
  }
}

std::vector<std::byte> bytes_of_last_step(const Case& steps) {
  CaseMemory memory(steps, Spacing::compact);
  memory.prepare(steps.size() - 1);
  std::vector<std::byte> bytes;
  for (const ByteRange& window : memory.placement().windows()) {
    bytes.insert(bytes.end(), memory.given() + window.first, memory.given() + window.last);
  }
  return bytes;
}

TEST(Generator, EveryCaseIsValidAndItsLineGivesTheSameBytes) {
  for (const Op& op : op_table) {
    const Generator generator(op, dtype_for(op, DType::f16), 7);
    for (Index i = 0; i < generator.round_size(); ++i) {
      const Case steps = generator.at(i).steps;
      const std::string line = to_line(steps);
      const Case parsed = parse_case(line).steps;
      ASSERT_EQ(to_line(parsed), line);
      if (i % 8 == 0 && i < generator.light_size()) {
        ASSERT_TRUE(bytes_of_last_step(parsed) == bytes_of_last_step(steps)) << line;
      }
    }
  }
}

TEST(Generator, GivesEveryOpSeveralWholeTilesOnEverySide) {
  for (const Op& op : op_table) {
    const Generator generator(op, dtype_for(op, DType::bf16), 5);
    Index found = 0;
    for (Index i = 0; i < generator.light_size(); ++i) {
      const Step step = generator.at(i).steps.back();
      std::vector<Dimension> sides = dimensions_of(step);
      // These count heads, or are the lengths of something else.
      std::erase_if(sides, [&](const Dimension& side) {
        return side.uses.empty() ||
               (op.id == OpId::attention && std::string_view("bhg").find(side.name) != std::string::npos);
      });
      const auto is_tiled = [](const Dimension& side) { return side.extent >= 64 && side.extent % 32 == 0; };
      found += sides.size() >= 2 && std::ranges::all_of(sides, is_tiled) ? 1 : 0;
    }
    EXPECT_GE(found, 2) << op.name;
  }
}

TEST(Generator, LetsEverySymbolOfADefinedOpBeTheLargeOne) {
  const Op& op = define_op("attend(q: [b,t,d], k: [b,s,d], v: [b,s,e]) -> (out: [b,t,e])");
  const Generator generator(op, dtype_for(op, DType::f32), 5);
  std::map<std::string, Index> largest;
  for (Index i = 0; i < generator.round_size(); ++i) {
    for (const Dimension& side : dimensions_of(generator.at(i).steps.back())) {
      largest[side.name] = std::max(largest[side.name], side.extent);
    }
  }
  EXPECT_EQ(largest.size(), 5);
  for (const auto& [symbol, extent] : largest) EXPECT_GE(extent, 1024) << symbol;
}

TEST(Generator, DependsOnTheSeedAndIndexAlone) {
  const auto line = [](std::uint64_t seed, Index index) {
    return to_line(Generator(op_named("cat"), DType::i8, seed).at(index).steps);
  };
  EXPECT_EQ(line(3, 1000), line(3, 1000));
  EXPECT_NE(line(3, 1000), line(4, 1000));
  EXPECT_NE(line(3, 1000), line(3, 1001));
}

TEST(Generator, TransposesEverySubsetOfAFusedOpsOperands) {
  for (const auto& [name, subsets] : {std::pair{"add_mul", 8U}, {"fuse_binary", 8U}, {"fuse_unary", 4U}}) {
    const Generator generator(op_named(name), DType::f32, 1);
    std::set<unsigned> seen;
    for (Index i = 0; i < generator.round_size(); ++i) {
      const auto [steps, fault, left_out_by, role] = generator.at(i);
      if (fault != FaultClass::dense && fault != FaultClass::output_strides &&
          fault != FaultClass::input_strides)
        continue;
      unsigned subset = 0;
      for (std::size_t k = 0; k < steps[0].operand_count(); ++k) {
        const Operand& operand = steps[0].operand(k);
        if (operand.strides != row_major_strides(operand.shape)) subset |= 1U << k;
      }
      seen.insert(subset);
    }
    EXPECT_EQ(seen.size(), subsets) << name;
  }
}

}  // namespace
}  // namespace stridecheck::conformance
