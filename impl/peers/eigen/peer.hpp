// Eigen as a peer. Each call gets the faster of Eigen's two halves: Core expressions on contiguous
// or strided maps, split over OpenMP threads, or the Tensor module, whose shuffle is tiled. Axes are
// sorted and merged first, as a careful user would.
#pragma once

#include "stridecheck/core/function_ref.hpp"
#include "stridecheck/impl/plan/loop_nest.hpp"

namespace Eigen {  // NOLINT(readability-identifier-naming)
struct ThreadPoolDevice;
}

namespace stridecheck::eigen {

/// For operands that disagree about their fastest axis.
enum class Module : std::uint8_t { faster, core, tensor };

struct Context {
  int threads;
  const Eigen::ThreadPoolDevice& device;
  Module module;
};

/// One stretch of a nest's innermost axis.
struct Run {
  std::array<std::byte*, plan::max_operands> start;
  plan::PerOperand stride;  ///< In elements.
  Index count;

  template <class T>
  T* operand(int k) const {
    return reinterpret_cast<T*>(start[k]);
  }
};

/// Calls work(first, last) on one share of [0, count) for each thread, in multiples of `unit`, or on
/// all of it if the job has few `elements`.
void in_shares(Index count, Index unit, Index elements, const Context& context,
               FunctionRef<void(Index, Index)> work);

/// For a simplified nest.
void for_each_run(const plan::LoopNest& nest, const Context& context, FunctionRef<void(const Run&)> visit);

/// An operand without gaps, as a column-major tensor and the shuffle that lines it up with the nest.
struct Shuffled {
  Dims dimensions;
  Dims order;

  bool is_identity() const { return std::ranges::is_sorted(order); }
};

inline constexpr int most_shuffled_axes = 6;

/// For each operand of a simplified nest, if it has `rank` axes and the Tensor module is the one to use.
std::optional<InlineVector<Shuffled, plan::max_operands>> as_shuffles(const plan::LoopNest& nest, int rank,
                                                                      const Context& context);

void copy(plan::LoopNest nest, const Context& context);
void float_arithmetic(const Call& call, const Context& context);
void half_arithmetic(const Call& call, const Context& context);
void rows(const Call& call, const Context& context);
void group_norm(const Call& call, const Context& context);
void product(const Call& call, const Context& context);

}  // namespace stridecheck::eigen
