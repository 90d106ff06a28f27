// A transpose with one short side, by AVX-512's byte permutes: from a few planes to rows of as many cells
// that lie end to end, or back. A vector of each plane is loaded once, and every vector of the target is
// picked from those.
#pragma once

#include "stridecheck/impl/cpu/tiles/grid.hpp"
#include "stridecheck/impl/cpu/tiles/prefetcher.hpp"

namespace stridecheck::cpu {

/// It needs what Permutation needs.
struct Interleave {
  static constexpr Index vector_bytes = 64;
  static constexpr Index most_planes = 16;

  /// For grids that can be transposed. False if neither side is short and without gaps.
  bool plan(const Grid& to, const Grid& from, const GridShape& shape);
  void run(std::byte* to, const std::byte* from, Prefetcher& ahead) const;

  /// Where the vectors of one operand lie.
  struct Side {
    std::array<Index, most_planes> offsets;
    Index step;  ///< For each cell along the planes.
  };

  /// One vector of the target.
  struct Recipe {
    std::array<std::uint8_t, vector_bytes> picks;      ///< Each within a pair of source vectors.
    std::array<std::uint64_t, most_planes / 2> masks;  ///< The bytes that come from each pair.
  };

  Index planes;
  Index length;
  Index lanes;
  Side target;
  Side source;
  std::array<Recipe, most_planes> recipes;
};

}  // namespace stridecheck::cpu
