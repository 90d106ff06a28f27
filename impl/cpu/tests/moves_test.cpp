// Generated cases seldom have rows of whole cache lines, which the fastest moves need.
#include <gtest/gtest.h>

#include <cstring>
#include <numeric>
#include <random>

#include "stridecheck/impl/cpu/cpu.hpp"
#include "stridecheck/impl/cpu/kernels.hpp"
#include "stridecheck/impl/cpu/tiles/permutation.hpp"

namespace stridecheck::cpu {
namespace {

constexpr Index most_elements = 40000;

template <class T>
T pick(std::mt19937& random, std::initializer_list<T> choices) {
  return choices.begin()[random() % choices.size()];
}

Dims random_shape(std::mt19937& random) {
  Dims shape;
  for (int left = pick(random, {2, 2, 3, 4}); left > 0; --left) {
    const auto extent = pick<Index>(random, {2, 3, 5, 7, 16, 21, 32, 48, 64, 64, 128, 144});
    if (volume(shape) * extent <= most_elements) shape.push_back(extent);
  }
  return shape;
}

/// A view in a random order of axes, with all the memory around it.
struct Tensor {
  Tensor(std::mt19937& random, DType dtype, const Dims& shape) : view(dense_view(nullptr, dtype, shape)) {
    std::vector<int> order(static_cast<std::size_t>(shape.size()));
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random);
    auto stride = pick<Index>(random, {1, 1, 1, 1, 1, 2, 3});
    Index first = pick<Index>(random, {0, 0, 0, 4});
    for (const int axis : order) {
      const bool is_reversed = random() % 12 == 0;
      view.strides[axis] = is_reversed ? -stride : stride;
      first += is_reversed ? stride * (shape[axis] - 1) : 0;
      stride = stride * shape[axis] + pick<Index>(random, {0, 0, 0, 0, 1, 64});
    }
    memory.resize(static_cast<std::size_t>((stride + 4) * bytes_of(dtype) + cache_line_bytes));
    for (std::size_t i = 0; i < memory.size(); ++i) memory[i] = static_cast<std::byte>(i * i / 7 + stride);
    zero =
        (-reinterpret_cast<std::intptr_t>(memory.data()) & (cache_line_bytes - 1)) + first * bytes_of(dtype);
    view.data = memory.data() + zero;
  }

  Index byte_of(Index element) const {
    Index offset = 0;
    for (int axis = 0; axis < view.rank(); element /= view.shape[axis++]) {
      offset += element % view.shape[axis] * view.strides[axis];
    }
    return zero + offset * view.element_bytes();
  }

  View view;
  std::vector<std::byte> memory;
  Index zero = 0;
};

TEST(Moves, CopyEveryElementAndLeaveEveryGapByEachMethod) {
  std::mt19937 random(1);
  std::string plans;
  const InstructionSet best = available_instruction_sets().front();
  for (int round = 0; round < 3000; ++round) {
    const Dims shape = random_shape(random);
    const DType dtype = pick(random, {DType::i8, DType::i16, DType::i32, DType::i64});
    const Tensor x(random, dtype, shape);
    Tensor out(random, dtype, shape);
    std::vector<std::byte> expected = out.memory;
    for (Index i = 0; i < volume(shape); ++i) {
      std::memcpy(&expected[out.byte_of(i)], &x.memory[x.byte_of(i)],
                  static_cast<std::size_t>(bytes_of(dtype)));
    }
    Options options{.threads = 1, .tuning = Tuning::tiny(), .plans = &plans};
    if (round % 2 == 0) options.tuning.prefetching_bytes = options.tuning.streaming_bytes = max_size;
    if (round % 4 < 2)
      options.tuning.tiles = {.cached_bytes = 32768, .staging_bytes = 1024, .long_run_bytes = 256};
    const std::size_t before = plans.size();
    run(Call(OpId::copy, out.view, {&x.view, 1}), options);
    ASSERT_TRUE(out.memory == expected) << "round " << round << ": " << plans.substr(before);
  }
  const auto was_used = [&](const char* method) { return plans.find(method) != std::string::npos; };
  EXPECT_TRUE(was_used("from 1: transpose"));
  EXPECT_TRUE(was_used("staged and streamed"));
  for (const char* method : {"permutation", "interleave"}) {
    EXPECT_EQ(was_used(method), Permutation::is_available(best)) << method;
  }
  for (const char* method : {"line transpose", "streamed lines"}) {
    EXPECT_EQ(was_used(method), movers(best).move_lines != nullptr) << method;
  }
}

}  // namespace
}  // namespace stridecheck::cpu
