// Moves the elements of a small view one by one.
#pragma once

#include <cstring>

#include "stridecheck/core/view.hpp"

namespace stridecheck::cpu {

inline constexpr Index most_small_elements = 512;

enum class SmallMove : std::uint8_t { gather, scatter };

/// `strides` are those of the side that is not dense, in elements. The first axis is a loop around a table of
/// the others.
template <class T, SmallMove Way>
[[gnu::noinline]] void move_small(std::byte* to, const std::byte* from, const Dims& shape,
                                  const Index* strides) {
  constexpr Index size = sizeof(T);
  std::array<Index, most_small_elements> table;
  table[0] = 0;
  Index count = 1;
  for (int axis = shape.size() - 1; axis > 0; --axis) {
    const Index step = strides[axis] * size;
    const Index* const end = table.data() + count * (shape[axis] - 1);
    for (Index* entry = table.data(); entry != end; ++entry) entry[count] = *entry + step;
    count *= shape[axis];
  }
  const Index rows = shape.empty() ? 1 : shape[0];
  const Index row_bytes = shape.empty() ? 0 : strides[0] * size;
  for (Index row = 0; row < rows; ++row) {
    std::byte* const target = to + row * (Way == SmallMove::gather ? count * size : row_bytes);
    const std::byte* const source = from + row * (Way == SmallMove::gather ? row_bytes : count * size);
    const auto move = [&](Index i) {
      std::memcpy(target + (Way == SmallMove::gather ? i * size : table[i]),
                  source + (Way == SmallMove::gather ? table[i] : i * size), size);
    };
    Index i = 0;
    for (; i + 8 <= count; i += 8) {
#pragma GCC unroll 8
      for (Index j = 0; j < 8; ++j) move(i + j);
    }
    for (; i < count; ++i) move(i);
  }
}

template <SmallMove Way>
void move_small(std::byte* to, const std::byte* from, const Dims& shape, const Index* strides,
                Index element_bytes) {
  switch (element_bytes) {
    case 1: move_small<std::uint8_t, Way>(to, from, shape, strides); break;
    case 2: move_small<std::uint16_t, Way>(to, from, shape, strides); break;
    case 4: move_small<std::uint32_t, Way>(to, from, shape, strides); break;
    default: move_small<std::uint64_t, Way>(to, from, shape, strides);
  }
}

}  // namespace stridecheck::cpu
