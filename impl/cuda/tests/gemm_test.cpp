// The mapping from layouts to GEMM arguments, against a BLAS that we did not write. With a toolkit the
// arguments also pass through our cuBLAS loader, into fake_cublas.cpp.
#include <cblas.h>
#include <gmock/gmock.h>

#include <map>

#include "host_gemm.hpp"
#include "in_process.hpp"
#include "stridecheck/impl/cuda/gpu/cublas.hpp"
#include "stridecheck/impl/cuda/sim/emulator.hpp"

namespace stridecheck::cuda {
namespace {

template <class T, auto Gemm>
void multiply(const plan::GemmCall& call) {
  for (Index i = 0; i < call.batch; ++i) {
    const auto at = [i](const plan::GemmMatrix& matrix) {
      return reinterpret_cast<T*>(matrix.origin) + i * matrix.batch_stride;
    };
    Gemm(CblasColMajor, call.a.transposed ? CblasTrans : CblasNoTrans,
         call.b.transposed ? CblasTrans : CblasNoTrans, call.m, call.n, call.k, static_cast<T>(call.alpha),
         at(call.a), call.a.leading, at(call.b), call.b.leading, static_cast<T>(call.beta), at(call.c),
         call.c.leading);
  }
}

class Gemms : public testing::Test {
 protected:
  Gemms() {
    auto ours = std::make_unique<CudaBackend>("");
#ifdef WITH_FAKE_CUBLAS
    ours->context.find_gemm = []() -> Gemm { return has_cublas() ? cublas_gemm : nullptr; };
#else
    ours->context.find_gemm = []() -> Gemm { return host_gemm; };
#endif
    ours->context.on_launch = [this](const void*, std::string_view tier) { ++launches[std::string(tier)]; };
    backend.emplace(in_process(std::move(ours)));
  }

  void expect_right(const Case& steps) {
    const conformance::Outcome outcome =
        conformance::judge(backend.value(), steps);  // NOLINT(bugprone-unchecked-optional-access)
    EXPECT_LE(outcome.verdict, conformance::Verdict::imprecise) << to_line(steps) << '\n' << outcome.detail;
  }

  std::map<std::string, int> launches_for(std::string_view line) {
    launches.clear();
    expect_right(parse_case(line).steps);
    return launches;
  }

  std::map<std::string, int> launches;
  std::optional<Backend> backend;
};

TEST_F(Gemms, GiveTheRightProductOnEveryGeneratedLayout) {
  for (const OpId op : {OpId::matmul, OpId::linear}) {
    for (const DType dtype : {DType::f32, DType::f64}) {
      const conformance::Generator generator(op_of(op), dtype, 3);
      for (Index i = 0; i < generator.round_size(); ++i) expect_right(generator.at(i).steps);
    }
  }
  EXPECT_GT(launches["cuBLAS"], 300);
  EXPECT_GT(launches["cuBLAS on packed operands"], 100);
}

TEST_F(Gemms, PackOnlyWhatTheyMust) {
  using testing::Contains;
  using testing::ElementsAre;
  using testing::Pair;
  EXPECT_THAT(launches_for("matmul f32 a=[5,7]:[1,9] b=[7,3]:[4,1] out=[5,3]:[1,6]"),
              ElementsAre(Pair("cuBLAS", 1)));
  EXPECT_THAT(launches_for("matmul f32 a=[1,7]:[0,3] b=[7,1]:[2,977]"), ElementsAre(Pair("cuBLAS", 1)));
  EXPECT_THAT(launches_for("matmul f32 a=[2,6,5,4]:[120,4,24,1] b=[2,6,4,5]"),
              ElementsAre(Pair("cuBLAS", 2)));
  EXPECT_THAT(launches_for("matmul f32 a=[65537,2,1] b=[65537,1,2]"), ElementsAre(Pair("cuBLAS", 2)));
  EXPECT_THAT(launches_for("matmul f32 a=[20,1,2,3] b=[1,21,3,2]"),
              Contains(Pair("cuBLAS on packed operands", 1)));
  EXPECT_THAT(launches_for("matmul f32 a=[5,7]:[1,1] b=[7,3] out=[5,3]:[-3,1] beta=2"),
              Contains(Pair("cuBLAS on packed operands", 1)));
  EXPECT_THAT(launches_for("matmul f32 a=[5,7] b=[7,3] alpha=0 data=special"),
              ElementsAre(Pair("product by dots", 1)));
}

}  // namespace

void host_gemm(const plan::GemmCall& call, void* stream) {
  check(sim::enqueue_library_call(static_cast<cudaStream_t>(stream),
                                  [call] {
                                    call.dtype == DType::f32 ? multiply<float, cblas_sgemm>(call)
                                                             : multiply<double, cblas_dgemm>(call);
                                  }),
        "gemm");
}

}  // namespace stridecheck::cuda
