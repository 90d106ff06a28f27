#include "stridecheck/core/overlap.hpp"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace stridecheck {
namespace {

std::array<std::byte, 1 << 14> memory;

View random_view(std::mt19937& random) {
  View view{
      memory.data() + memory.size() / 2 + random() % 64, all_dtypes[random() % all_dtypes.size()], {}, {}};
  for (auto rank = random() % 4; rank > 0; --rank) {
    view.shape.push_back(static_cast<Index>(random() % 5));
    view.strides.push_back(static_cast<Index>(random() % 25) - 12);
  }
  return view;
}

std::set<const std::byte*> bytes_in(const View& view) {
  std::set<const std::byte*> bytes;
  for (Index position = 0; position < view.count(); ++position) {
    Index offset = 0;
    Index rest = position;
    for (int axis = 0; axis < view.rank(); rest /= view.shape[axis++]) {
      offset += rest % view.shape[axis] * view.strides[axis];
    }
    for (Index i = 0; i < view.element_bytes(); ++i) {
      bytes.insert(view.bytes() + offset * view.element_bytes() + i);
    }
  }
  return bytes;
}

TEST(Overlap, AgreesWithEnumeration) {
  std::mt19937 random(1);
  for (int turn = 0; turn < 20'000; ++turn) {
    const View a = random_view(random);
    const View b = random_view(random);
    const std::set<const std::byte*> in_a = bytes_in(a);
    const bool repeats = std::ssize(in_a) < a.count() * a.element_bytes();
    const bool shared =
        std::ranges::any_of(bytes_in(b), [&](const std::byte* byte) { return in_a.contains(byte); });
    ASSERT_EQ(self_overlap(a.shape, a.strides), repeats ? Overlap::yes : Overlap::no) << turn;
    ASSERT_EQ(overlap(a, b), shared ? Overlap::yes : Overlap::no) << turn;
  }
}

TEST(Overlap, TellsLargeInterleavedViewsApart) {
  const auto view = [](Index offset, Dims shape, Dims strides) {
    return View{memory.data() + 4 * offset, DType::f32, shape, strides};
  };
  EXPECT_EQ(overlap(view(0, {1 << 30}, {2}), view(1, {1 << 30}, {2})), Overlap::no);
  EXPECT_EQ(overlap(view(0, {1 << 24, 500}, {1000, 1}), view(500, {500, 1 << 24}, {1, 1000})), Overlap::no);
  EXPECT_EQ(overlap(view(0, {1 << 24, 501}, {1000, 1}), view(500, {500, 1 << 24}, {1, 1000})), Overlap::yes);
}

}  // namespace
}  // namespace stridecheck
