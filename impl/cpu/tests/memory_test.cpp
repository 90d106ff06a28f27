// What the kernels take from the heap. Their scratch is one fixed block a thread, and not counted.
#include <gtest/gtest.h>
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "stridecheck/core/case_line.hpp"
#include "stridecheck/impl/cpu/cpu.hpp"

namespace {

std::atomic<std::size_t> bytes_allocated = 0;

}  // namespace

[[gnu::noinline]] void* operator new(std::size_t bytes) {
  bytes_allocated += bytes;
  if (void* memory = std::malloc(bytes)) return memory;
  throw std::bad_alloc();
}
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  bytes_allocated += bytes;
  return std::malloc(bytes);
}
void* operator new[](std::size_t bytes) { return operator new(bytes); }
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { operator delete(memory); }
void operator delete[](void* memory) noexcept { operator delete(memory); }
void operator delete[](void* memory, std::size_t /*bytes*/) noexcept { operator delete(memory); }

namespace stridecheck::cpu {
namespace {

constexpr std::size_t operand_bytes = std::size_t{16} << 20;

std::size_t heap_bytes_of(const char* line) {
  const Step step = parse_case(line).steps[0];
  std::vector<std::byte> memory(operand_bytes * (step.operand_count() + 1));
  std::vector<void*> addresses;
  for (std::size_t i = 0; i < step.operand_count(); ++i) {
    const Operand& operand = step.operand(i);
    addresses.push_back(&memory[(operand.storage.empty() ? i + 1 : 0) * operand_bytes +
                                operand.offset * bytes_of(operand.dtype)]);
  }
  const BoundCall call(step, addresses);
  const Options options{.threads = 2};
  const std::size_t before = bytes_allocated;
  run(*call, options);
  return bytes_allocated - before;
}

TEST(Fork, LeavesBothProcessesAbleToUseThreads) {
  std::vector<float> values(1 << 20, 1);
  const View x = dense_view(values.data(), DType::f32, {std::ssize(values)});
  const auto negate = [&] { run(Call(OpId::neg, x, {&x, 1}), {.threads = 2}); };
  negate();
  const pid_t child = fork();
  if (child == 0) alarm(20);
  negate();
  if (child == 0) _exit(values.back() == 1 ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(Memory, NoOperandIsCopied) {
  for (const char* line : {
           "add f32 a=[16] b=[16]",
           "add_mul f32 out=[2000,2000]:[1,2000] a=[2000,2000] b=[2000,2000]",
           "fuse_unary f16 out=[2000,2000] x=[2000,2000]:[1,2000] outer=mul inner=gelu",
           "silu f32 x=[2000,2000]:[1,2000] out=x",
           "neg f32 x=[2000,1000]:[2000,1]@m out=[2000,1000]:[2000,1]+1000@m",
           "reshape f32 x=[1999,2000]:[1,1999] out=[2000,1999]:[1,2000] shape=2000,1999",
           "var f32 x=[2000,2000] axes=0",
           "softmax f32 x=[4000000] out=x",
           "layer_norm f64 x=[20,100000]:[1,20] weight=[100000]:[2]",
           "group_norm f32 x=[1,2000000,2] groups=1",
           "matmul bf16 a=[1100,300]:[1,1100] b=[300,1100] out=[1100,1100]:[2200,2]",
           "cat f32 xs=[1000000,1]*4 axis=1",
       }) {
    EXPECT_EQ(heap_bytes_of(line), 0) << line;
  }
}

TEST(Memory, ASmallCallTakesNoScratchAndWakesNoThread) {
  available_instruction_sets();
  for (const CaseLine& line : read_case_file(STRIDECHECK_SOURCE_DIR "/perf/workloads/small.cases")) {
    std::array<std::array<float, 128>, 3> memory{};
    const BoundCall call(line.steps[0], std::array<void*, 3>{memory.data(), &memory[1], &memory[2]});
    const auto threads = [] {
      return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/task"));
    };
    // A new thread has no scratch and no pool yet.
    std::thread([&] {
      const auto threads_before = threads();
      const auto before = std::pair{mallinfo2().hblkhd, bytes_allocated.load()};
      run(*call, {.threads = 2});
      EXPECT_EQ((std::pair{mallinfo2().hblkhd, bytes_allocated.load()}), before) << line.text;
      EXPECT_LE(threads(), threads_before) << line.text;
    }).join();
  }
}

TEST(Memory, AnInvalidCallLeavesOutUntouched) {
  std::array<float, 6> x{};
  std::array<float, 4> out{1, 2, 3, 4};
  const std::array inputs{dense_view(x.data(), DType::f32, {2, 3}), dense_view(x.data(), DType::f32, {2, 2})};
  EXPECT_THROW(run(Call(OpId::matmul, dense_view(out.data(), DType::f32, {2, 2}), inputs)), InputError);
  EXPECT_EQ(out, (std::array<float, 4>{1, 2, 3, 4}));
}

TEST(Memory, APartialOverlapCopiesOnlyWhatTheInputStores) {
  EXPECT_NEAR(
      static_cast<double>(heap_bytes_of("add f32 a=[2000,2000] b=[2000,2000]:[0,1]@m out=[2000,2000]@m")),
      8000 + 500, 500);
}

}  // namespace
}  // namespace stridecheck::cpu
