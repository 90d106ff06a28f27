#include <gtest/gtest.h>

#include "stridecheck/conformance/generate/generator.hpp"
#include "stridecheck/conformance/judge/case_memory.hpp"
#include "stridecheck/core/backend.hpp"
#include "stridecheck/core/case_line.hpp"

namespace stridecheck::conformance {
namespace {

void expect_same_bits(const Backend& backend, const Case& steps) {
  CaseMemory memory(steps, Spacing::compact);
  memory.prepare(0);
  std::vector<std::byte> first;
  for (const int threads : {1, 2, 5}) {
    backend.run(backend.encode(*memory.call_on(memory.working()), threads));
    const std::vector<std::byte> result = memory.take_result();
    if (threads == 1) first = result;
    ASSERT_TRUE(result == first) << threads << " threads: " << to_line(steps);
  }
}

TEST(Threads, DoNotChangeABitOfAGeneratedCase) {
  const Backend backend("cpu:" + Backend("cpu").variants().at(1));
  for (const Op& op : op_table) {
    const Generator generator(op, DType::f32, 1);
    for (Index i = 0; i < (accumulates(op) ? generator.round_size() : 25); ++i) {
      expect_same_bits(backend, generator.at(i).steps);
    }
  }
}

TEST(Threads, DoNotChangeABitAtFullSize) {
  for (const char* line :
       {"sum f32 x=[3000001]", "var f64 x=[9001,131] axes=0", "softmax f16 x=[2,1000003]",
        "layer_norm f32 x=[1000003]", "group_norm f32 x=[9,32,4096] groups=4",
        "matmul f32 a=[301,703] b=[703,517]", "linear bf16 x=[3,4099] weight=[301,4099]"}) {
    expect_same_bits(Backend("cpu"), parse_case(line).steps);
  }
}

}  // namespace
}  // namespace stridecheck::conformance
