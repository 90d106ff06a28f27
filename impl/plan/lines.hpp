// Operands that are worked on one line at a time: a run of elements along one axis. The lines of each operand
// have a length of their own, and all the other axes are shared.
#pragma once

#include "stridecheck/impl/plan/loop_nest.hpp"

namespace stridecheck::plan {

struct Lines {
  std::array<std::byte*, max_operands> origin{};
  PerOperand step_bytes{};
  Axes outer;  ///< Innermost first, by the first operand. There is at least one.
};

/// The views broadcast to the first, but along `axis`, which counts the first's axes.
Lines lines_of(std::span<const View> views, int axis);

/// With one more axis, of extent 1.
inline View with_unit_axis(View view, int position) {
  view.shape.insert(position, 1);
  view.strides.insert(position, 0);
  return view;
}

/// The lines of quantize's x, out and scale, with one for each group.
Lines groups_of(const View& x, const View& out, const View& scale, Index group);

}  // namespace stridecheck::plan
