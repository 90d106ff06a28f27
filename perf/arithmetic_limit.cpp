#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stridecheck/perf/arithmetic_limit.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "stridecheck/perf/arithmetic_limit.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridecheck::perf::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
void spin(double flops) {
  const hn::ScalableTag<T> d;
  // More chains than latency times ports, and few enough for sixteen registers.
  std::array<hn::Vec<decltype(d)>, HWY_TARGET == HWY_NEON ? 24 : 12> sums;
  volatile T unknown = 0.5;
#pragma GCC unroll 24
  for (auto& sum : sums) sum = hn::Set(d, unknown);
  const auto half = hn::Set(d, unknown);
  for (auto turns = static_cast<Index>(flops / static_cast<double>(2 * sums.size() * hn::MaxLanes(d)));
       turns > 0; --turns) {
#pragma GCC unroll 24
    for (auto& sum : sums) sum = hn::MulAdd(sum, half, half);
  }
  auto total = half;
#pragma GCC unroll 24
  for (const auto& sum : sums) total = total + sum;
  unknown = hn::GetLane(total);
}

void spin_in(DType dtype, double flops) { (dtype == DType::f64 ? spin<double> : spin<float>)(flops); }

}  // namespace
}  // namespace stridecheck::perf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stridecheck::perf {

HWY_EXPORT(spin_in);

const char* instruction_set() {
  const std::int64_t usable = hwy::SupportedTargets() & HWY_TARGETS;
  return hwy::TargetName(usable & -usable);
}

void run_multiply_adds(DType dtype, double flops, int threads) {
  // Waking threads would take longer than this many do.
  if (flops < 1e5) {
    HWY_DYNAMIC_DISPATCH(spin_in)(dtype, flops);
    return;
  }
#pragma omp parallel for num_threads(threads)
  for (int thread = 0; thread < threads; ++thread) HWY_DYNAMIC_DISPATCH(spin_in)(dtype, flops / threads);
}

}  // namespace stridecheck::perf
#endif
