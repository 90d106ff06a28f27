#include "stridecheck/impl/cpu/tiles/interleave.hpp"

#include <numeric>

namespace stridecheck::cpu {

bool Interleave::plan(const Grid& to, const Grid& from, const GridShape& shape) {
  const auto [rows, columns, cell] = shape;
  const bool splits = rows < columns;
  planes = std::min(rows, columns);
  length = std::max(rows, columns);
  lanes = vector_bytes / cell;
  // Register transposes take longer rows in fewer steps.
  if (planes > most_planes || planes * cell >= vector_bytes / 2 || length < lanes ||
      !(splits ? from.columns : to.rows).has_step(planes * cell)) {
    return false;
  }
  Side& planar = splits ? target : source;
  Side& woven = splits ? source : target;
  planar.step = cell;
  woven.step = planes * cell;
  for (Index k = 0; k < planes; ++k) {
    planar.offsets[k] = (splits ? to.rows : from.columns)[k];
    woven.offsets[k] = k * vector_bytes;
    recipes[k].masks = {};
  }
  // With an odd number of planes, the last pair is one vector twice.
  if (planes % 2 != 0) source.offsets[planes] = source.offsets[planes - 1];
  for (Index lane = 0; lane < lanes; ++lane) {
    for (Index plane = 0; plane < planes; ++plane) {
      const Index in_planes = plane * vector_bytes + lane * cell;
      const Index in_rows = (lane * planes + plane) * cell;
      const Index written = splits ? in_planes : in_rows;
      const Index read = splits ? in_rows : in_planes;
      Recipe& recipe = recipes[written / vector_bytes];
      std::uint8_t* const picks = &recipe.picks[written % vector_bytes];
      std::iota(picks, picks + cell, static_cast<std::uint8_t>(read % (2 * vector_bytes)));
      recipe.masks[read / (2 * vector_bytes)] |= ((std::uint64_t{1} << cell) - 1) << written % vector_bytes;
    }
  }
  return true;
}

}  // namespace stridecheck::cpu
