// The CPU kernels on cases of several tiles, whose short axes and gaps take shuffles, tables and second
// passes.
#include "stridecheck/perf/random_layouts.hpp"

#include <gtest/gtest.h>

#include "stridecheck/conformance/judge/judge.hpp"

namespace stridecheck::perf {
namespace {

class RandomLayouts : public testing::TestWithParam<Index> {};

TEST_P(RandomLayouts, PassOnEveryInstructionSet) {
  std::vector<Backend> backends;
  for (const std::string& variant : Backend("cpu").variants()) backends.emplace_back("cpu:" + variant);
  const Workload workload = random_layouts(200, static_cast<std::uint64_t>(GetParam()), GetParam());
  for (const CaseLine& line : workload.cases) {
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
}

INSTANTIATE_TEST_SUITE_P(Bytes, RandomLayouts, testing::Values(20'000, 300'000),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace stridecheck::perf
