#include "stridecheck/impl/cpu/fuse.hpp"

#include <gmock/gmock.h>

#include <atomic>

namespace stridecheck::cpu {
namespace {

constexpr Index rows = 37;
constexpr Index columns = 53;

class Matrix {
 public:
  Matrix(bool transposed, float first)
      : values_(rows * columns),
        view{values_.data(), DType::f32, {rows, columns}, transposed ? Dims{1, rows} : Dims{columns, 1}} {
    for (Index i = 0; i < rows * columns; ++i) at(i) = first + static_cast<float>(i % 101);
  }
  float& at(Index i) { return values_[i / columns * view.strides[0] + i % columns * view.strides[1]]; }

 private:
  std::vector<float> values_;

 public:
  View view;
};

std::vector<Options> every_configuration() {
  std::vector<Options> all;
  for (const InstructionSet set : available_instruction_sets()) {
    all.push_back({1, set});
    all.push_back({3, set, Tuning::tiny()});
  }
  return all;
}

TEST(Fuse, OwnFunctionsOnAllEightAndAllFourCombinations) {
  for (const Options& options : every_configuration()) {
    for (int transposed = 0; transposed < 8; ++transposed) {
      Matrix out((transposed & 1) != 0, 1);
      Matrix a((transposed & 2) != 0, 1000);
      Matrix b((transposed & 4) != 0, 7);
      std::atomic<Index> calls = 0;
      const auto outer = [&](float sum, float term) {
        ++calls;
        return 2 * sum - term;
      };
      fuse<float>(out.view, a.view, b.view, outer, [](float x, float y) { return x - 3 * y; }, options);
      fuse<float>(out.view, a.view, outer, [](float x) { return x + 5; }, options);
      EXPECT_EQ(calls, 2 * rows * columns);
      for (Index i = 0; i < rows * columns; ++i) {
        const float once = 2 * (1 + static_cast<float>(i % 101)) - (a.at(i) - 3 * b.at(i));
        ASSERT_EQ(out.at(i), 2 * once - (a.at(i) + 5)) << transposed << ' ' << i;
      }
    }
  }
}

TEST(Fuse, HalvesComputeInFloatAndFunctionsSeeOnlyRealElements) {
  // In bf16: 1, 2, 3 and 256. 256 + 1 is not a bf16, so it survives only in float.
  std::array<std::uint16_t, 3> out{0x3F80, 0x4000, 0x4040};
  std::uint16_t x = 0x4380;
  std::vector<float> seen;
  fuse<float>(
      dense_view(out.data(), DType::bf16, {3}), dense_view(&x, DType::bf16, {}),
      [&](float before, float term) {
        seen.push_back(before);
        return before * (term - 255);
      },
      [](float value) { return value + 1; });
  EXPECT_THAT(out, testing::ElementsAre(0x4000, 0x4080, 0x40C0));
  EXPECT_THAT(seen, testing::UnorderedElementsAre(1, 2, 3));
}

TEST(Fuse, AnInputThatOverlapsTheOutputIsReadFirst) {
  std::array<std::int32_t, 4> x{1, 2, 3, 4};
  fuse<std::int32_t>(dense_view(x.data(), DType::i32, {2, 2}), View{x.data(), DType::i32, {2, 2}, {1, 2}},
                     std::plus{}, std::identity{});
  EXPECT_THAT(x, testing::ElementsAre(2, 5, 5, 8));
}

TEST(Fuse, RefusesTheWrongTypeOrShapeWithNothingWritten) {
  Matrix out(false, 1);
  EXPECT_THROW(fuse<double>(out.view, out.view, std::plus{}, std::negate{}), InputError);
  EXPECT_THROW(fuse<float>(out.view, slice(out.view, 0, 0, 2), std::plus{}, std::negate{}), InputError);
  EXPECT_EQ(out.at(0), 1);
}

TEST(Fuse, AnExceptionOnAnyThreadReachesTheCaller) {
  Matrix out(false, 1);
  const auto inner = [](float x) { return x == 99 ? throw std::domain_error("99") : x; };
  EXPECT_THROW(fuse<float>(out.view, out.view, std::plus{}, inner, {.threads = 3, .tuning = Tuning::tiny()}),
               std::domain_error);
}

}  // namespace
}  // namespace stridecheck::cpu
