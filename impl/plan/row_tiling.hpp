// Cuts a row nest into tiles. A tile is a block of lanes by a block of terms. Vectors run along the terms
// or across the lanes. Nothing here depends on the number of threads, and so no result does.
#pragma once

#include "stridecheck/impl/plan/access.hpp"
#include "stridecheck/impl/plan/row_nest.hpp"

namespace stridecheck::plan {

struct Side {
  Axes axes;
  Extents tile = {};
  Index block = 1;  ///< The tile's volume.
  Index blocks = 1;
};

inline constexpr Index max_block_lanes = 1024;

/// Across lanes, terms are added one by one within a block, so its length bounds the error.
inline constexpr Index most_terms_across = 64;

/// Where an op has a kernel that does all of its passes over a tile of whole rows.
enum class Fusion : std::uint8_t { none, along_terms, across_lanes, either_way };

/// What the planner knows of the op.
struct RowPass {
  Residence residence = Residence::cache;
  Output output = Output::cached;
  Fusion fusion = Fusion::none;
  Index parameter_bytes = 0;  ///< Of an element of the weight and the bias.
};

struct RowTiling {
  enum class Sweeps : std::uint8_t {
    summary,             ///< A reduction.
    summary_and_result,  ///< One after the other, for each block of lanes.
    fused,
  };

  std::array<std::byte*, max_operands> origin{};
  Index element_bytes = 0;
  Side lanes;
  Side terms;
  bool along_terms = true;
  Sweeps sweeps = Sweeps::summary;
  /// Where lanes are few, the blocks of terms are shared out in this many parts.
  Index segments = 1;
  /// Where a few lanes' terms lie end to end, vectors run across this many terms of them at once.
  Index fold = 1;
  Residence residence = Residence::cache;
  std::array<Route, max_operands> routes{};

  /// The side that vectors run along, and the other.
  const Side& columns() const { return along_terms ? terms : lanes; }
  const Side& rows() const { return along_terms ? lanes : terms; }
  bool reduces() const { return sweeps == Sweeps::summary; }
  /// The bits that the addresses of an operand's tiles may have.
  Index alignment(int operand) const;
  /// With the extents of a whole tile, the columns' first.
  Axes tile_axes() const;
};

/// For a nest that is not empty. A weight or bias that differs between lanes must be contiguous along
/// the terms.
RowTiling plan_rows(const RowNest& nest, const RowPass& pass, const TileLimits& limits);

std::string to_string(const RowTiling& tiling);

}  // namespace stridecheck::plan
