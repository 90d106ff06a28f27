// A move by AVX-512's byte permutes, for a block of short axes, or one with gaps on either side. Each 64
// bytes of the target are picked from a few windows of the source. Masks keep the reads and writes to the
// elements.
#pragma once

#include "stridecheck/impl/cpu/options.hpp"
#include "stridecheck/impl/cpu/tiles/prefetcher.hpp"

namespace stridecheck::cpu {

class Permutation {
 public:
  static constexpr Index vector_bytes = 64;

  /// A vector of the target. Each mask has a bit for each byte.
  struct Chunk {
    Index offset;
    std::uint64_t written;
    Index windows;
  };

  /// A vector of the source.
  struct Window {
    Index offset;
    std::uint64_t read;
    std::uint64_t picked;  ///< The bytes of the chunk that come from it.
    std::array<std::uint8_t, vector_bytes> picks;
  };

  static bool is_available(InstructionSet set);

  /// For a move from operand 1 to operand 0, whose axes are in the target's order. It takes the axes that it
  /// covers off the front. False, with `axes` as they were, if moving each cell by itself is about as fast.
  bool plan(plan::Axes& axes, Index element_bytes, Index cell_bytes);
  /// Once for each position along `outer`, the axes that the plan left.
  void run(std::byte* to, const std::byte* from, std::span<const plan::Axis> outer, Prefetcher& ahead) const;

 private:
  static constexpr Index most_chunks = 16;
  static constexpr Index most_windows_each = 16;
  static constexpr Index most_elements = most_chunks * vector_bytes;

  bool cover_block(Index element_bytes, Index most_cost);
  /// Returns how many windows the chunk takes, or more than it may have.
  static Index cover_chunk(std::span<const Index> targets, std::span<Index> sources, Index element_bytes,
                           Window* windows);

  void move_blocks(std::byte* to, const std::byte* from, const plan::Axis& blocks, Prefetcher& ahead) const;

  /// Tiles of different shapes mostly have the same block, which is then not planned again.
  plan::Axes block_;
  bool suits_ = false;
  plan::Axis along_;  ///< The block's last axis, whole. The last block may overlap the one before.
  Index block_bytes_ = 0;
  InlineVector<Chunk, most_chunks> chunks_;
  std::array<Window, most_chunks * most_windows_each> windows_;
};

}  // namespace stridecheck::cpu
