// The CPU kernels on cases of several tiles, whose short axes and gaps take shuffles, tables and second
// passes.
#include "stridecheck/perf/random_layouts.hpp"

#include <gtest/gtest.h>

#include "stridecheck/conformance/judge/judge.hpp"

namespace stridecheck::perf {
namespace {

void expect_passes(const CaseLine& line) {
  static const std::vector<Backend> backends = [] {
    std::vector<Backend> all;
    for (const std::string& variant : Backend("cpu").variants()) all.emplace_back("cpu:" + variant);
    return all;
  }();
  conformance::CaseMemory host(line.steps, conformance::Spacing::compact);
  host.prepare(0);
  std::vector<conformance::BackendMemory> memories;
  for (const Backend& backend : backends) memories.emplace_back(backend, host);
  const std::vector<conformance::Outcome> outcomes = conformance::judge_step(memories, {.threads = 2});
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    EXPECT_EQ(name_of(outcomes[i].verdict), "pass") << backends[i].name() << ": " << line.text << '\n'
                                                    << outcomes[i].detail;
  }
}

TEST(RareLayouts, PassOnEveryInstructionSet) {
  for (const char* pattern : {
           // Stepped runs, whose last gap is not there, and which may share their gaps.
           "neg {} x=[16384]:[2]+1",
           "mul {} a=[3,1501]:[3010,2] b=[3,1] out=[3,1501]+1",
           "add_mul {} out=[2,2048]:[4100,2] a=[2048]:[2] b=[2,2048]",
           "neg {} x=[3001]:[2]@m out=[3001]:[2]+1@m",
           // Rows that end inside a vector, in place.
           "add {} a=[9,1031] b=[9,1] out=a",
           // A fold with terms left over.
           "sum {} x=[9001,3] axes=0",
           "var {} x=[2,777,28] axes=1 data=offset",
           "cross_entropy {} x=[5,3001]:[1,5] target=[5]",
           // Summaries in the order of x.
           "layer_norm {} x=[3,4,9001]:[-1,3,12] weight=[9001] bias=[9001]",
           "softmax {} x=[6,7001]:[1,6] data=masked",
           // Short rows, whose last group is not whole.
           "layer_norm {} x=[203,48] weight=[48] bias=[48] out=x",
           "rms_norm {} x=[203,77] weight=[77]",
       }) {
    for (const char* dtype : {"f16", "bf16", "f32", "f64"})
      expect_passes(parse_case(fmt::format(fmt::runtime(pattern), dtype)));
  }
}

class RandomLayouts : public testing::TestWithParam<Index> {};

TEST_P(RandomLayouts, PassOnEveryInstructionSet) {
  const Workload workload = random_layouts(200, static_cast<std::uint64_t>(GetParam()), GetParam());
  for (const CaseLine& line : workload.cases) expect_passes(line);
}

INSTANTIATE_TEST_SUITE_P(Bytes, RandomLayouts, testing::Values(20'000, 300'000),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace stridecheck::perf
