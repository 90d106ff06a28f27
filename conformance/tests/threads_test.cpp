// The `threads` preset runs these under ThreadSanitizer.
#include <gtest/gtest.h>

#include "stridecheck/conformance/generate/generator.hpp"
#include "stridecheck/conformance/judge/case_memory.hpp"
#include "stridecheck/core/case_line.hpp"
#include "stridecheck/impl/cpu/cpu.hpp"

namespace stridecheck::conformance {
namespace {

void expect_same_bits(const cpu::Tuning& tuning, const Case& steps) {
  CaseMemory memory(steps, Spacing::compact);
  memory.prepare(0);
  std::vector<std::vector<std::byte>> first;
  for (const int threads : {1, 2, 5}) {
    cpu::run(*memory.call_on(memory.working()), {.threads = threads, .tuning = tuning});
    std::vector<std::vector<std::byte>> result;
    for (std::size_t i = memory.step().inputs.size(); i < memory.step().operand_count(); ++i)
      result.push_back(memory.take(i));
    if (threads == 1) first = result;
    ASSERT_TRUE(result == first) << threads << " threads: " << to_line(steps);
  }
}

TEST(Threads, DoNotChangeABitOfAGeneratedCase) {
  for (const Op& op : op_table) {
    for (const DType dtype : {DType::f32, DType::bf16, DType::f64, DType::i8}) {
      if (!op.takes(dtype)) continue;
      const Generator generator(op, dtype, 1);
      for (Index i = 0; i < (accumulates(op) && dtype == DType::f32 ? generator.brief_size() / 2 : 25); ++i) {
        expect_same_bits(cpu::Tuning::tiny(), generator.at(i).steps);
      }
    }
  }
}

TEST(Threads, DoNotChangeABitAtFullSize) {
  for (const char* line :
       {"sum f32 x=[3000001]", "add_mul f32 out=[1500,1501] a=[1500,1501] b=[1500,1501]:[1,1500]",
        "cat f32 xs=[2000000,1]*3 axis=1", "var f64 x=[9001,131] axes=0", "softmax f16 x=[2,1000003]",
        "layer_norm f32 x=[1000003]", "group_norm f32 x=[9,32,4096] groups=4",
        "matmul f32 a=[301,703] b=[703,517]", "linear bf16 x=[3,4099] weight=[301,4099]",
        "attention bf16 q=[1,4,700,64] k=[1,2,700,64] v=[1,2,700,64] causal=top_left lse=[1,4,700]",
        "attention f32 q=[1,4,1,64] k=[1,1,20000,64] v=[1,1,20000,64]",
        "cross_entropy f32 x=[3,300001] target=[3] smoothing=0.1",
        "scatter_add f32 out=[50,300] index=[9000] x=[9000,300]", "topk bf16 x=[300,5000] k=70"}) {
    expect_same_bits({}, parse_case(line).steps);
  }
}

}  // namespace
}  // namespace stridecheck::conformance
