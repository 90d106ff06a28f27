// The emulator against CUDA's documented behaviour.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <gmock/gmock.h>

#include "stridecheck/core/plugin.cuh"
#include "stridecheck/reference/number.hpp"

namespace stridecheck {
namespace {

using testing::ElementsAre;

/// What thread `thread` of one block of 40 computes.
int result_of(int (*function)(int), int thread) {
  int* results = nullptr;
  EXPECT_EQ(cudaMalloc(&results, 40 * sizeof(int)), cudaSuccess);
  void (*kernel)(int (*)(int), int*) = [](int (*body)(int), int* out) {
    const auto t = static_cast<int>(threadIdx.y * 8 + threadIdx.x);
    out[t] = body(t);
  };
  SC_LAUNCH(kernel, 1, dim3(8, 5))(function, results);
  int result = 0;
  EXPECT_EQ(cudaMemcpy(&result, results + thread, sizeof result, cudaMemcpyDeviceToHost), cudaSuccess);
  EXPECT_EQ(cudaFree(results), cudaSuccess);
  return result;
}

std::vector<int> results_of(int (*function)(int)) {
  return {result_of(function, 0), result_of(function, 7), result_of(function, 9), result_of(function, 33)};
}

TEST(Emulator, ShufflesStayInsideTheirSegment) {
  EXPECT_THAT(results_of([](int t) { return __shfl_down_sync(~0U, t, 2, 8); }), ElementsAre(2, 7, 11, 35));
  EXPECT_THAT(results_of([](int t) { return __shfl_up_sync(~0U, t, 2, 8); }), ElementsAre(0, 5, 9, 33));
  EXPECT_THAT(results_of([](int t) { return __shfl_sync(~0U, t, 11, 8); }), ElementsAre(3, 3, 11, 35));
  // An earlier segment can be read, but not a later one.
  EXPECT_THAT(results_of([](int t) { return __shfl_xor_sync(~0U, t, 8, 8); }), ElementsAre(0, 7, 1, 33));
}

TEST(Emulator, CountsVotesOfTheThreadsThatAreLeft) {
  EXPECT_THAT(results_of([](int t) { return static_cast<int>(__ballot_sync(~0U, t % 16 == 1)); }),
              ElementsAre(0x20002, 0x20002, 0x20002, 2));
  EXPECT_THAT(results_of([](int t) { return t > 30 ? -1 : __syncthreads_count(t % 2); }),
              ElementsAre(15, 15, 15, -1));
  EXPECT_THAT(
      results_of([](int t) { return t % 32 < 8 ? __all_sync(0xFF, t < 33) : __any_sync(~0xFFU, t == 31); }),
      ElementsAre(1, 1, 1, 0));
}

TEST(Emulator, RoundsShortFloatsAsTheReferenceDoes) {
  for (int bits = 0; bits < 0x7F80; ++bits) {
    for (const DType dtype : {DType::f16, DType::bf16}) {
      const double low = reference::float_value(dtype, bits);
      if (!std::isfinite(low)) continue;
      const auto narrowed = [dtype](double x) {
        return dtype == DType::f16 ? float{__double2half(x)} : float{__double2bfloat16(x)};
      };
      const double step =
          bits == 0 ? reference::float_value(dtype, 1) : low - reference::float_value(dtype, bits - 1);
      const double tie = low + step / 2;
      for (const double x : {low, -tie, std::nextafter(tie, 0), std::nextafter(tie, INFINITY), 1e10 * low}) {
        ASSERT_EQ(narrowed(x), reference::round_to(dtype, x)) << x;
      }
    }
  }
}

// The limits are those of CUDA's programming guide.
TEST(Emulator, HasFastFunctionsThatErrAsMuchAsTheyMay) {
  const auto ulps = [](float got, double exact) {
    return std::abs(got - exact) / std::ldexp(1.0, std::ilogb(exact) - 23);
  };
  double worst_exp = 0;
  for (int i = 1; i < 80'000; ++i) {
    const float x = static_cast<float>(i) / 1000;
    worst_exp = std::max(worst_exp, ulps(__expf(-x), std::exp(-double{x})));
    ASSERT_LE(ulps(__expf(-x), std::exp(-double{x})), 2.5 + std::floor(1.173 * x)) << x;
    ASSERT_LE(ulps(rsqrtf(x), 1 / std::sqrt(double{x})), 2) << x;
    ASSERT_LE(ulps(__fdividef(3, x), 3 / double{x}), 2) << x;
    ASSERT_NEAR(__logf(0.5F + x / 54), std::log(double{0.5F + x / 54}), std::exp2(-21.41)) << x;
    ASSERT_NEAR(__sinf(x / 26), std::sin(double{x / 26}), std::exp2(-21.41)) << x;
  }
  EXPECT_GT(worst_exp, 30);
  EXPECT_EQ(__fdividef(0x1p127F, 0x1p127F), 0);
}

TEST(Emulator, RefusesACopyInTheWrongDirection) {
  int* device = nullptr;
  int host = 0;
  ASSERT_EQ(cudaMalloc(&device, sizeof host), cudaSuccess);
  EXPECT_EQ(cudaMemcpy(device, &host, sizeof host, cudaMemcpyDeviceToHost), cudaErrorInvalidValue);
  EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFree(device), cudaSuccess);
}

}  // namespace
}  // namespace stridecheck
