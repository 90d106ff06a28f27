// One kernel for the ops that work a line at a time. A team of threads takes each line, and an op is a
// functor of the line and the team.
#pragma once

#include "stridecheck/impl/cuda/kernels/elements.cuh"
#include "stridecheck/impl/cuda/kernels/launch.cuh"
#include "stridecheck/impl/cuda/kernels/team.cuh"
#include "stridecheck/impl/plan/lines.hpp"

namespace stridecheck::cuda {

inline constexpr int most_line_threads = 256;

struct LineWalk {
  Indexer outer;
  Array<std::byte*, plan::max_operands> origin;
  Array<Index, plan::max_operands> step_bytes;
  Index count;
  Index length;
};

/// What a thread knows of its team's line. A team without one has a length of 0, and must still merge.
struct Line {
  __device__ std::byte* at(int operand, Index i) const {
    return origin[operand] + i * walk.step_bytes[operand];
  }
  __device__ bool is_leader() const { return length > 0 && team.member() == 0; }

  /// Calls work(i) for this thread's share of `count` places.
  template <class Work>
  __device__ void for_each(Index count, Work work) const {
    for (Index i = team.member(); i < count && length > 0; i += team.size()) work(i);
  }

  template <class Value>
  __device__ Value merge(Value value) const {
    static_assert(sizeof(Value) <= 2 * sizeof(Index));
    return team.merge(value, reinterpret_cast<Value*>(shared));
  }

  /// Of term(i) over the line. Each thread adds in blocks, so that error grows slowly.
  template <class T, class Term>
  __device__ T sum(Term term) const {
    T total = 0;
    for (Index i = team.member(); i < length;) {
      T part = 0;
      for (const Index last = lesser(i + Index{64} * team.size(), length); i < last; i += team.size())
        part += term(i);
      total += part;
    }
    return merge(Sum<T>{total}).total;
  }

  /// NaN if any term is.
  template <class T, class Term>
  __device__ T largest(Term term) const {
    Largest<T> found{static_cast<T>(-INFINITY)};
    for_each(length, [&](Index i) { found = found.merged({term(i)}); });
    return merge(found).value;
  }

  const LineWalk& walk;
  const Team& team;
  Index* shared;
  Index number;
  Index length;
  Array<std::byte*, plan::max_operands> origin;
};

template <class Op>
__global__ void __launch_bounds__(most_line_threads)
    over_lines(const __grid_constant__ LineWalk walk, const __grid_constant__ Team team,
               const __grid_constant__ Op op) {
  SC_SHARED(Index, shared, [2 * most_line_threads / 32]);
  const Index teams = blockDim.x / team.size();
  for (Index first = blockIdx.x * teams; first < walk.count; first += gridDim.x * teams) {
    const bool is_live = first + team.number() < walk.count;
    Line line{walk, team, shared, is_live ? first + team.number() : 0, is_live ? walk.length : 0, {}};
    const auto place = walk.outer.place<plan::max_operands>(line.number);
    SC_UNROLL
    for (int k = 0; k < plan::max_operands; ++k) line.origin[k] = walk.origin[k] + place.offset[k];
    op(line);
  }
}

/// For lines that are not empty.
template <class Op>
void run_lines(std::string_view name, const plan::Lines& lines, Index length, const Op& op,
               const Context& context) {
  LineWalk walk{Indexer(lines.outer), {}, {}, plan::volume(lines.outer), length};
  for (int k = 0; k < plan::max_operands; ++k) {
    walk.origin[k] = lines.origin[k];
    walk.step_bytes[k] = lines.step_bytes[k];
  }
  const int most = context.tuning.block_threads;
  const auto team =
      static_cast<int>(std::bit_floor(static_cast<std::uint64_t>(std::clamp<Index>(length / 4, 1, most))));
  const auto threads =
      static_cast<int>(std::min<Index>(round_up(std::min<Index>(walk.count, most) * team, 32), most));
  launch<over_lines<Op>>(context, name, {divide_up(walk.count, threads / team), threads}, walk, Team(team, 1),
                         op);
}

/// An i32 or an i64.
__device__ inline Index load_index(const std::byte* address, bool is_wide) {
  return is_wide ? *reinterpret_cast<const std::int64_t*>(address)
                 : *reinterpret_cast<const std::int32_t*>(address);
}

}  // namespace stridecheck::cuda
