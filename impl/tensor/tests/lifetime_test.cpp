// Handles, allocations and threads.
#include <atomic>
#include <filesystem>
#include <thread>

#include "stridecheck/impl/cuda/sim/emulator.hpp"
#include "support.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier): a sanitizer would otherwise end the process on a huge request.
extern "C" [[gnu::visibility("default")]] const char* __asan_default_options() {
  return "allocator_may_return_null=1";
}
// NOLINTEND(bugprone-reserved-identifier)

namespace {

std::atomic<long> allocations = 0;
/// The number of the allocation that is to fail, or negative.
std::atomic<long> failing = -1;

}  // namespace

#pragma GCC visibility push(default)
void* operator new(std::size_t bytes) {
  void* memory = allocations++ == failing ? nullptr : std::malloc(bytes);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
#pragma GCC visibility pop

namespace stridecheck::tensor {
namespace {

static_assert(std::is_nothrow_move_constructible_v<Tensor> && std::is_nothrow_move_assignable_v<Tensor> &&
              std::is_nothrow_destructible_v<Tensor>);
static_assert(!std::is_assignable_v<Tensor, Tensor>,
              "t[0] = x must not compile, since it would change nothing");

using Lifetime = OnEachDevice;
SC_ON_EACH_DEVICE(Lifetime);

TEST_P(Lifetime, HandlesCopyMoveAndAssignThemselves) {
  Tensor x = ramp({3});
  const Tensor view = x.flip(0);
  Tensor& same = x;
  x = same;
  x = std::move(same);
  EXPECT_EQ(values(x), (Values{0, 1, 2}));
  const Tensor moved = std::move(x);
  // NOLINTNEXTLINE(bugprone-use-after-move): that is the test.
  EXPECT_EQ(to_string(x + 1), "f32[0]\n[]");
  x = moved.clone().fill_(5);
  EXPECT_EQ(values(view), (Values{2, 1, 0}));
}

TEST(Tensor, CompoundFormsDoNotAllocate) {
  const Tensor x = ones({300, 200});
  const Tensor y = ones({200, 300}).transpose();
  const auto count = [](const auto& work) {
    work();
    const long before = allocations;
    work();
    return allocations - before;
  };
  EXPECT_EQ(count([&] { ((((x += y) -= y[0]) *= x) /= 2).add_mul_(x, y); }), 0);
  EXPECT_GT(count([&] { x += x.flip(0); }), 0);
}

TEST_P(Lifetime, AnAllocationThatIsTooLargeThrows) {
  const std::size_t before = sim::counters().live_allocations;
  EXPECT_THROW(empty({Index{1} << 50}, DType::f32, GetParam()), std::bad_alloc);
  EXPECT_THROW(empty({Index{1} << 60}, DType::f64, GetParam()), std::bad_alloc);
  EXPECT_LE(sim::counters().live_allocations, before);
  EXPECT_EQ(sum(ramp({4})).get(), 6);
}

/// LeakSanitizer judges what each failure leaves behind.
TEST(Tensor, AnyFailedAllocationThrowsAndLeavesTheInputsAlone) {
  const Tensor x = arange(6).view({2, 3});
  const auto work = [&] { return cat({x.to(DType::f32), 1 - x.flip(1), x * 0.5, uniform_like(x, 0, 9, 1)}); };
  const Values expected = values(work());
  int failures = 0;
  for (bool failed = true; std::exchange(failed, false);) {
    failing = allocations + failures;
    try {
      work();
    } catch (const std::bad_alloc&) {
      failed = true;
      ++failures;
    }
    failing = -1;
  }
  EXPECT_GT(failures, 10);
  EXPECT_EQ(values(work()), expected);
}

TEST_P(Lifetime, ThreadsUseTheirOwnTensorsAtOnce) {
  const auto work = [](std::uint64_t seed) {
    Tensor x = uniform({24, 24}, -1, 1, seed, DType::f32, GetParam());
    for (int turn = 0; turn < 10; ++turn) x = layer_norm(matmul(x, x.transpose()) + x.flip(0));
    return values(x);
  };
  std::array<Values, 4> results;
  {
    std::vector<std::jthread> threads;
    for (std::size_t i = 0; i < results.size(); ++i) threads.emplace_back([&, i] { results[i] = work(i); });
  }
  for (std::size_t i = 0; i < results.size(); ++i) EXPECT_EQ(results[i], work(i));
}

TEST(Tensor, AMissingGpuIsAClearError) {
  if (std::filesystem::exists("/dev/nvidiactl")) GTEST_SKIP() << "there is a GPU";
  EXPECT_THAT([] { ones({2}).to(Device::cuda); }, refuses("cuda-sim runs the same kernels"));
}

}  // namespace
}  // namespace stridecheck::tensor
