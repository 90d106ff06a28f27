// What the benchmark records. No test here depends on how fast anything is.
#include "stridecheck/perf/measure.hpp"

#include <gtest/gtest.h>

#include "stridecheck/conformance/generate/layout_class.hpp"
#include "stridecheck/core/work.hpp"
#include "stridecheck/perf/memory_limit.hpp"
#include "stridecheck/perf/random_layouts.hpp"

namespace stridecheck::perf {
namespace {

using conformance::Verdict;

const MeasureOptions brief{.threads = 2, .rounds = 3, .sample_seconds = 1e-4};

TEST(Measure, CountsBytesAndFlopsAndPairsTheRounds) {
  const std::array backends{Backend("cpu"), Backend("reference")};
  const Measurement result =
      measure(parse_case("add_mul f32 out=[10,20] a=[10,20]:[0,1] b=[10,20]").steps, backends, brief);
  EXPECT_EQ(result.bytes, 4 * (2 * 200 + 20 + 200));
  EXPECT_EQ(result.flops, 400);
  const Timing& cpu = result.backends[0];
  std::vector<double> ratios;
  for (int round = 0; round < 3; ++round) {
    ratios.push_back(seconds_per_call(result.backends[1].samples.at(round)) /
                     seconds_per_call(cpu.samples.at(round)));
  }
  EXPECT_EQ(cpu.ratio_to_best_peer, median(ratios));
  EXPECT_EQ(result.limit.samples.size(), 3);
  EXPECT_TRUE(cpu.share_of_limit);
}

TEST(Measure, AWrongResultGetsNoTimeAndIsNobodysPeer) {
  const std::array backends{Backend((module_directory() / "tests/mutants.so:relu_drops_nan").string()),
                            Backend("cpu")};
  const Measurement result = measure(parse_case("relu f32 x=[100] data=special").steps, backends, brief);
  EXPECT_EQ(result.backends[0].outcome.verdict, Verdict::wrong);
  EXPECT_TRUE(result.backends[0].samples.empty());
  EXPECT_EQ(result.backends[1].outcome.verdict, Verdict::pass);
  EXPECT_FALSE(result.backends[1].ratio_to_best_peer);
}

TEST(Measure, EachNumberOfThreadsIsVerifiedAndHasItsOwnLimit) {
  const auto results =
      measure_scaling(parse_case("neg f32 x=[300,300] out=x").steps, Backend("cpu"), std::array{1, 2}, brief);
  ASSERT_EQ(results.size(), 2);
  for (const Measurement& result : results) {
    EXPECT_EQ(result.backends.at(0).outcome.verdict, Verdict::pass);
    EXPECT_EQ(result.backends.at(0).samples.size(), 3);
    EXPECT_EQ(result.limit.samples.size(), 3);
  }
}

TEST(MemoryLimit, ReadsAndWritesAsManyBytesAsTheCase) {
  const auto moves = [](const char* line, Index read, Index written) {
    const Case steps = parse_case(line).steps;
    conformance::CaseMemory memory(steps, conformance::Spacing::compact);
    memory.prepare(0);
    const std::vector<Stream> streams = streams_for(memory);
    for (const Stream& stream : streams) {
      read -= stream.bytes * stream.sources.size();
      written -= stream.out != nullptr ? stream.bytes : 0;
    }
    EXPECT_EQ(read, 0) << line;
    EXPECT_EQ(written, 0) << line;
  };
  moves("add_mul i8 out=[64,64] a=[64,64]:[1,-64] b=[64]", 4096 + 4096 + 64, 4096);
  moves("cat i8 xs=[64,64]*3 axis=1", 12288, 12288);
  moves("cast f64 x=[128] to=i8", 1024, 128);
  moves("fill i8 out=[128] value=1", 0, 128);
}

TEST(MemoryLimit, CountsTheLinesThatGapsLeaveTouched) {
  const auto touched = [](const Dims& shape, const Dims& strides) {
    return touched_bytes({nullptr, DType::f32, shape, strides});
  };
  EXPECT_EQ(touched({64, 64}, {1, -64}), 64 * 256);
  EXPECT_EQ(touched({64, 64}, {128, 2}), 64 * 512);
  EXPECT_EQ(touched({64, 64}, {0, 1}), 256);
  EXPECT_EQ(touched({64, 4}, {1024, 1}), 64 * 64);
  EXPECT_EQ(touched({64, 64}, {1, 1}), 512);
  // Rows of 16 bytes at every alignment: 3 in 16 straddle two lines.
  EXPECT_EQ(touched({64, 4}, {1025, 1}), 76 * 64);
}

TEST(MemoryLimit, EveryStyleTouchesEveryLine) {
  alignas(64) std::array<std::uint64_t, std::size_t{8} * 1001> out{};
  std::vector<std::uint64_t> source(out.size());
  for (std::size_t i = 0; i < source.size(); ++i) source[i] = i;
  const std::vector<Stream> streams{
      {reinterpret_cast<std::byte*>(out.data()), {reinterpret_cast<std::byte*>(source.data())}, sizeof out}};
  for (const bool bypass_cache : {false, true}) {
    for (const auto& candidate : limit_candidates(streams, 3, bypass_cache)) {
      out.fill(0);
      candidate();
      for (std::size_t i = 0; i < out.size(); ++i) ASSERT_EQ(out[i] ^ out[0], i);
    }
  }
}

TEST(Workloads, TheBuiltInOnesAllParse) {
  for (const auto& group : {built_in_workloads(), size_sweeps(), layout_grid()}) {
    EXPECT_GE(group.size(), 3);
    for (const Workload& workload : group) EXPECT_FALSE(workload.cases.empty()) << workload.name;
  }
}

TEST(Workloads, RandomLayoutsAreLargeAndOfEveryKind) {
  conformance::LayoutClasses seen;
  const Workload workload = random_layouts(300, 1);
  for (const CaseLine& line : workload.cases) {
    EXPECT_GT(moved_bytes(*BoundCall(line.steps[0])), 16 << 20) << line.text;
    seen |= conformance::layout_classes(line.steps);
  }
  EXPECT_EQ(seen.count(), 6);
  EXPECT_EQ(random_layouts(5, 1).cases[3].text, random_layouts(9, 1).cases[3].text);
  EXPECT_NE(random_layouts(5, 1).cases[3].text, random_layouts(5, 2).cases[3].text);
}

}  // namespace
}  // namespace stridecheck::perf
