// What we do on machines of other kinds, and when the driver or the runtime says no. All of it is emulated.
#include <gmock/gmock.h>
#include <unistd.h>

#include "stridecheck/conformance/judge/judge.hpp"
#include "stridecheck/conformance/run/check.hpp"
#include "stridecheck/impl/cuda/sim/emulator.hpp"

namespace stridecheck::conformance {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

/// This process starts its own emulator first, so only workers take the settings.
class Machine : public testing::Test {
 protected:
  Machine() { sim::counters(); }
  ~Machine() override { unsetenv("STRIDECHECK_EMULATOR"); }

  static void emulate(const std::string& settings) { setenv("STRIDECHECK_EMULATOR", settings.c_str(), 1); }
  static Outcome verdict_on(const std::string& line, const std::string& backend = "cuda-sim") {
    return Worker(probe(backend), {}).judge(line);
  }
  static std::string planted_as(std::string_view fault) {
    return fmt::format("{}/tests/planted_cuda.so:{}", module_directory().string(), fault);
  }
};

TEST_F(Machine, WithoutVirtualMemoryHasCanariesOnBothSides) {
  emulate("harsh no_virtual_memory");
  // Its output fills its storage, so nothing but a gap follows.
  EXPECT_THAT(verdict_on("sum f32 x=[16,16] axes=1", planted_as("global_overwrite")).detail,
              HasSubstr("wrote to byte 1 past the end of out"));
  EXPECT_THAT(verdict_on("sum f32 x=[16,16] axes=1 guard=start", planted_as("global_underwrite")).detail,
              HasSubstr("wrote to byte 4 before the start of out"));
  EXPECT_EQ(verdict_on("add f32 a=[5,7]:[1,9] b=[7]").verdict, Verdict::pass);
}

TEST_F(Machine, WithoutPoolsStillHasScratch) {
  emulate("harsh no_pools");
  EXPECT_EQ(verdict_on("matmul f32 a=[5,7]:[14,2] b=[7,3] out=[5,3]:[-3,1] beta=2").verdict, Verdict::pass);
}

TEST_F(Machine, WithSm75MultipliesBf16WithoutCublasAndKeepsToItsSharedMemory) {
  emulate("harsh sm=75");
  EXPECT_THAT(probe("cuda-sim").description, HasSubstr("sm_75"));
  for (const char* line : {"matmul bf16 a=[5,7] b=[7,3]", "softmax f32 x=[1100,20000] axis=1 data=ramp"}) {
    EXPECT_EQ(verdict_on(line).verdict, Verdict::pass) << line;
  }
}

TEST_F(Machine, ThatCannotRunTheBuildSaysWhatToDo) {
  emulate("sm=75 built_for=80");
  EXPECT_THAT([] { probe("cuda-sim"); }, ThrowsMessage<InputError>(HasSubstr("CUDAARCHS=75")));
  emulate("driver=12040");
  EXPECT_THAT([] { probe("cuda-sim"); },
              ThrowsMessage<InputError>(HasSubstr("for CUDA 12.4, but this build has CUDA 13.0, which needs "
                                                  "driver 580")));
  emulate("hars");
  for (const std::string& backend : {std::string("cuda-sim"), planted_as("none")}) {
    EXPECT_THAT([&] { probe(backend); }, ThrowsMessage<InputError>(testing::AllOf(
                                             HasSubstr("has 'hars'"), testing::Not(HasSubstr("no usable")))));
  }
}

TEST_F(Machine, DeclinesOnlyWhatItCannotHoldAndGoesOn) {
  emulate("harsh memory=30000000");
  Worker worker(probe("cuda-sim"), {});
  const Outcome outcome = worker.judge("neg f32 x=[4000000]");
  EXPECT_EQ(outcome.verdict, Verdict::unsupported);
  EXPECT_THAT(outcome.detail, HasSubstr("out of memory"));
  // It spans 24 GiB.
  EXPECT_EQ(worker.judge("neg f32 x=[4,5]:[2147483650,1]").verdict, Verdict::pass);
}

TEST_F(Machine, InExclusiveModeMakesAWorkerWithoutAContextAnError) {
  const std::string lock = fmt::format("{}exclusive-{}-", testing::TempDir(), getpid());
  emulate("harsh exclusive=" + lock);
  const Profile profile = probe(planted_as("none"));
  EXPECT_TRUE(profile.is_exclusive);
  Worker first(profile, {});
  EXPECT_EQ(first.judge("sum f32 x=[3,9] axes=1").verdict, Verdict::pass);
  EXPECT_THAT([&] { Worker(profile, {}).judge("sum f32 x=[3,9] axes=1"); },
              ThrowsMessage<InputError>(HasSubstr("it admits one process at a time")));
  std::filesystem::remove(lock + '0');
}

TEST_F(Machine, RunsEachBackendOnTheGpuThatItIsMovedTo) {
  const Backend first("cuda-sim");
  const Backend second = first.on_gpu(1);
  const Case steps = parse_case("matmul f32 a=[5,7]:[14,2] b=[7,3]").steps;
  for (const Backend* backend : {&first, &second, &first}) {
    EXPECT_EQ(judge(*backend, steps).verdict, Verdict::pass);
  }
  int current = -1;
  ASSERT_EQ(cudaGetDevice(&current), cudaSuccess);
  EXPECT_EQ(current, 0);
  EXPECT_THAT([&] { first.on_gpu(2); }, ThrowsMessage<InputError>(HasSubstr("there is no GPU 2")));
}

TEST_F(Machine, TimesWithoutTheHostsOwnDelay) {
  const std::shared_ptr<const Device> device = Backend("cuda-sim:harsh").device();
  const std::shared_ptr<std::byte> memory = device->allocate(64);
  const auto slow_to_queue = [&] {
    device->fill(memory.get(), std::byte{}, 64);
    usleep(200'000);
  };
  EXPECT_THAT(device->seconds_of(slow_to_queue), testing::AllOf(testing::Gt(0), testing::Lt(0.2)));
}

TEST_F(Machine, LetsACallWaitForAStalledStreamAndSaysThatItDid) {
  const std::shared_ptr<const Device> device = Backend("cuda-sim:harsh").device();
  EXPECT_FALSE(device->while_stalled(Device::Stall::brief, [&] { device->synchronize(); }));
  EXPECT_TRUE(device->while_stalled(Device::Stall::brief, [] {}));
  EXPECT_FALSE(device->while_stalled(Device::Stall::patient, [&] { device->synchronize(); }));
}

}  // namespace
}  // namespace stridecheck::conformance
