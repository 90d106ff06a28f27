#include <gmock/gmock.h>

#include "stridecheck/conformance/run/check.hpp"

namespace stridecheck::conformance {
namespace {

struct Planted {
  const char* name;
  const char* line;
  Verdict verdict;
  const char* detail;
};

Backend planted(std::string_view fault) {
  return Backend(fmt::format("{}/tests/planted_cuda.so:{}", module_directory().string(), fault));
}

constexpr const char* ordinary = "sum f32 x=[3,70] axes=1";

constexpr std::array faults{
    Planted{"missing_barrier", ordinary, Verdict::wrong, "nan"},
    Planted{"missing_warp_barrier", ordinary, Verdict::wrong, "expected"},
    Planted{"divergent_barrier", "sum f32 x=[3,9] axes=1", Verdict::crash,
            "divergence: it reached the barrier at planted_faults.cu:"},
    Planted{"divergent_shuffle", ordinary, Verdict::crash, "for lanes that went elsewhere"},
    Planted{"partial_mask", ordinary, Verdict::crash, "divergence"},
    Planted{"shared_overrun", ordinary, Verdict::crash,
            "thread (63,0,0): read or wrote byte 256 of the shared array parts"},
    Planted{"shared_underrun", ordinary, Verdict::crash, "wrote to byte -4 of the shared array parts"},
    Planted{"global_overread", "sum f32 x=[16,7] axes=1", Verdict::memory, "byte 1 past the end of x"},
    Planted{"global_overwrite", ordinary, Verdict::memory, "wrote to byte 1 past the end of out"},
    Planted{"scratch_overrun", ordinary, Verdict::crash,
            "outside a device allocation of 12 bytes, at offset 12"},
    Planted{"misaligned_vector", "sum f32 x=[3,8]+1 axes=1", Verdict::crash, ""},
    Planted{"uninitialised_shared", "sum f32 x=[3,9] axes=1", Verdict::wrong, "nan"},
    Planted{"oversized_grid", "sum f32 x=[65536,1] axes=1", Verdict::crash, "the grid is (1,65536,1)"},
    Planted{"oversized_shared", "sum f32 x=[1,12289] axes=1", Verdict::crash, "49156 bytes of shared memory"},
    Planted{"host_dereference", ordinary, Verdict::memory, "dereferenced device memory on the host: x[0,0]"},
    Planted{"default_stream", ordinary, Verdict::wrong, "nan"},
};

class CudaFault : public testing::TestWithParam<Planted> {};

TEST_P(CudaFault, IsCaughtAndNamed) {
  const Planted& fault = GetParam();
  const Backend faulty = planted(fault.name);
  Worker worker(faulty, {});
  const Outcome outcome = worker.judge(fault.line);
  EXPECT_EQ(outcome.verdict, fault.verdict) << outcome.detail;
  EXPECT_THAT(outcome.detail, testing::HasSubstr(fault.detail));
  EXPECT_EQ(worker.judge(fault.line).detail, outcome.detail) << "it must replay, also after a sticky error";
  const Backend sound = planted("none");
  EXPECT_EQ(Worker(sound, {}).judge(fault.line).verdict, Verdict::pass);
}

INSTANTIATE_TEST_SUITE_P(Emulator, CudaFault, testing::ValuesIn(faults),
                         [](const auto& parameter) { return parameter.param.name; });

TEST(Emulator, DeclinesALaunchThatWouldTimeOutAndGoesOn) {
  const Backend sound = planted("none");
  Worker worker(sound, {});
  const Outcome outcome = worker.judge("sum f32 x=[2100000,1] axes=1");
  EXPECT_EQ(outcome.verdict, Verdict::unsupported);
  EXPECT_THAT(outcome.detail, testing::HasSubstr("2^25 threads"));
  EXPECT_EQ(worker.judge(ordinary).verdict, Verdict::pass);
}

TEST(Emulator, RaisesNoFalseAlarm) {
  const Tally tally =
      check(planted("none"), CaseSource::generated({{&op_named("sum")}, {DType::f32}}, 1)).total();
  EXPECT_EQ(tally.failures(false), 0);
  EXPECT_GT(tally.count(Verdict::pass), 30);
}

}  // namespace
}  // namespace stridecheck::conformance
