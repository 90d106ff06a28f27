#include <gmock/gmock.h>

#include <set>

#include "in_process.hpp"
#include "stridecheck/conformance/generate/sample.hpp"
#include "stridecheck/impl/cuda/kernels/launch.cuh"
#include "stridecheck/impl/cuda/sim/emulator.hpp"

namespace stridecheck::cuda {
namespace {

using conformance::Verdict;

/// Plans and queues the conformance tests' cases on made-up addresses, and stops short of running them.
class Survey {
 public:
  void add(std::string_view variant, std::uint64_t seed) {
    Context context = CudaBackend(variant).context;
    context.on_launch = [&](const void* kernel, std::string_view tier) {
      kernels.insert(kernel);
      tiers.emplace(tier);
    };
    context.is_rehearsal = true;
    for (const Op& op : op_table) {
      for (const Typing typing : op.typings()) {
        const conformance::Generator generator(op, typing, seed);
        for (Index i = 0; i < default_sample_size(generator); ++i) {
          const Case steps = generator.at(i).steps;
          if (conformance::suits_emulator(steps)) plan(steps, context);
        }
      }
    }
  }

  std::set<const void*> kernels;
  std::set<std::string> tiers;

 private:
  static void plan(const Case& steps, const Context& context) {
    static std::byte* const base = std::bit_cast<std::byte*>(std::uintptr_t{1} << 50);
    run(*BoundCall(steps[0], conformance::Placement(steps, conformance::Spacing::compact).addresses(0, base)),
        context);
  }
};

TEST(CudaCoverage, TheConformanceSuiteReachesEveryKernelAndTier) {
  Survey survey;
  survey.add("", 1);
  survey.add("tiny", 2);
  ASSERT_GT(all_kernels().size(), 100);
  for (const auto& [kernel, name] : all_kernels()) EXPECT_TRUE(survey.kernels.contains(kernel)) << name;
  EXPECT_THAT(survey.tiers, testing::IsSupersetOf({"vector runs",
                                                   "interleaved runs",
                                                   "tiles",
                                                   "tiles over several axes",
                                                   "tiles with narrow columns",
                                                   "tiles with narrow rows",
                                                   "cat in batches",
                                                   "along rows, by a warp",
                                                   "along rows, by a warp, cached",
                                                   "along rows, by a block",
                                                   "along rows, by a block, cached",
                                                   "along rows, by several blocks",
                                                   "across rows, by a warp",
                                                   "across rows, by a warp, cached",
                                                   "across rows, by a block",
                                                   "across rows, by a block, cached",
                                                   "across rows, by several blocks",
                                                   "product by tiles",
                                                   "product by dots",
                                                   "product by a block for each result",
                                                   "topk by rounds",
                                                   "topk by sorting",
                                                   "cuBLAS"}));
}

/// Fails a call during which the host waited, transferred, or used the default stream.
class Audited : public CudaBackend {
 public:
  using CudaBackend::CudaBackend;

  void start(const Call& call, int threads, void* stream) override {
    const sim::Counters before = sim::counters();
    CudaBackend::start(call, threads, stream);
    const sim::Counters after = sim::counters();
    if (after.waits != before.waits || after.default_stream != before.default_stream ||
        after.host_transfers != before.host_transfers) {
      throw std::runtime_error("it left the caller's stream");
    }
  }
};

TEST(CudaStreams, NoCallWaitsTransfersOrLeaks) {
  for (const char* variant : {"", "tiny"}) {
    const Backend backend = in_process(std::make_unique<Audited>(variant));
    for (const Op& op : op_table) {
      const conformance::Generator generator(op, conformance::dtype_for(op, DType::f32), 2);
      for (Index i = 0; i < 22; ++i) {
        const Case steps = generator.at(i).steps;
        const conformance::Outcome outcome = conformance::judge(backend, steps);
        EXPECT_EQ(outcome.verdict, Verdict::pass) << to_line(steps) << '\n' << outcome.detail;
      }
    }
  }
  EXPECT_EQ(sim::counters().live_allocations, 0);
}

TEST(CudaCall, RefusesAnElementThatIsNotAligned) {
  std::array<std::int64_t, 4> memory{};
  const View x = dense_view(reinterpret_cast<std::byte*>(memory.data()) + 17, DType::f32, {2});
  EXPECT_THAT([&] { run(Call(OpId::neg, dense_view(memory.data(), DType::f32, {2}), {&x, 1}), {}); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("needs f32 at a multiple of 4 bytes")));
}

}  // namespace
}  // namespace stridecheck::cuda
