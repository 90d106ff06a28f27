// A pack in registers. It stays as raw words until it is used, so that nothing waits for a load early.
#pragma once

#include "stridecheck/impl/cuda/kernels/indexer.cuh"
#include "stridecheck/impl/plan/packs.hpp"

namespace stridecheck::cuda {

template <int Bytes>
using Unsigned =
    std::conditional_t<Bytes == 1, std::uint8_t,
                       std::conditional_t<Bytes == 2, std::uint16_t,
                                          std::conditional_t<Bytes == 4, std::uint32_t, std::uint64_t>>>;

/// How an operand's packs are reached.
struct Access {
  std::byte* origin;
  Index step_bytes;
  bool vector;
};

template <int ElementBytes, int Width = plan::pack_bytes / ElementBytes>
class alignas(ElementBytes* Width) Pack {
 public:
  static constexpr int width = Width;
  using Bits = Unsigned<ElementBytes>;

  __device__ Bits get(int i) const {
    return static_cast<Bits>(words_[i / per_word] >> i % per_word * 8 * ElementBytes);
  }
  /// For an element that is still zero.
  __device__ void put(int i, Bits bits) {
    words_[i / per_word] |= static_cast<Word>(Word{bits} << i % per_word * 8 * ElementBytes);
  }

  /// Elements from `count` on are zero.
  __device__ static Pack load(const Access& access, Index offset, int count) {
    if (access.vector && count == Width) return *reinterpret_cast<const Pack*>(access.origin + offset);
    Pack pack{};
    SC_UNROLL
    for (int i = 0; i < Width; ++i) {
      if (i < count) {
        pack.put(i, *reinterpret_cast<const Bits*>(access.origin + offset + i * access.step_bytes));
      }
    }
    return pack;
  }

  __device__ void store(const Access& access, Index offset, int count) const {
    if (access.vector && count == Width) {
      *reinterpret_cast<Pack*>(access.origin + offset) = *this;
      return;
    }
    SC_UNROLL
    for (int i = 0; i < Width; ++i) {
      if (i < count) *reinterpret_cast<Bits*>(access.origin + offset + i * access.step_bytes) = get(i);
    }
  }

 private:
  using Word = Unsigned<ElementBytes == 8 ? 8 : std::min(ElementBytes* Width, 4)>;
  static constexpr int per_word = int{sizeof(Word)} / ElementBytes;

  Array<Word, Width / per_word> words_;
};

/// plan::Packs, for a kernel.
struct PackWalk {
  PackWalk(const plan::Packs& packs, const std::array<std::byte*, plan::max_operands>& origin)
      : indexer(packs.axes),
        first_late(packs.first_late),
        early_count(packs.early_count),
        late_count(packs.late_count) {
    for (int k = 0; k < plan::max_operands; ++k) {
      access[k] = {origin[k], packs.step_bytes[k], packs.vector[k]};
    }
  }

  __device__ int count_at(Index innermost) const { return innermost < first_late ? early_count : late_count; }

  Indexer indexer;
  Array<Access, plan::max_operands> access{};
  Index first_late;
  int early_count;
  int late_count;
};

}  // namespace stridecheck::cuda
