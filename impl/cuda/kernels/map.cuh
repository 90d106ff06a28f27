// The two kernels behind every elementwise op. A functor turns packs of its inputs, and of the old
// output if it `reads_out()`, into a pack of the output. It never sees a layout.
#pragma once

#include "stridecheck/impl/cuda/kernels/launch.cuh"
#include "stridecheck/impl/cuda/kernels/pack.cuh"
#include "stridecheck/impl/cuda/kernels/tile_walk.cuh"

namespace stridecheck::cuda {

inline constexpr int most_map_threads = 256;

template <class Functor>
struct Operands {
  typename Functor::Out out;
  Array<typename Functor::In, Functor::inputs == 2 ? 2 : 1> in;
};

struct Runs {
  /// Two 16-byte loads of each input are about what a thread must have in flight to fill the bus.
  static constexpr int packs_per_thread = 2;

  PackWalk walk;
  Index packs;
  int inputs;  ///< A scalar op has fewer than its functor.
};

template <class Functor>
__global__ void __launch_bounds__(most_map_threads)
    map_runs(const __grid_constant__ Runs runs, const Functor functor) {
  constexpr int unroll = Runs::packs_per_thread;
  const PackWalk& walk = runs.walk;
  const Index block_packs = Index{blockDim.x} * unroll;
  for (Index first = blockIdx.x * block_packs + threadIdx.x; first < runs.packs;
       first += gridDim.x * block_packs) {
    Array<Operands<Functor>, unroll> held{};
    Array<Index, unroll> offsets{};
    Array<int, unroll> counts{};
    SC_UNROLL
    for (int i = 0; i < unroll; ++i) {
      const Index position = first + i * blockDim.x;
      if (position >= runs.packs) break;
      const auto place = walk.indexer.place<1 + Functor::inputs>(position);
      offsets[i] = place.offset[0];
      counts[i] = walk.count_at(place.innermost);
      SC_UNROLL
      for (int k = 0; k < Functor::inputs; ++k) {
        if (k < runs.inputs) {
          held[i].in[k] = Functor::In::load(walk.access[k + 1], place.offset[k + 1], counts[i]);
        }
      }
      if (functor.reads_out()) held[i].out = Functor::Out::load(walk.access[0], offsets[i], counts[i]);
    }
    SC_UNROLL
    for (int i = 0; i < unroll; ++i) {
      if (counts[i] > 0) functor(held[i]).store(walk.access[0], offsets[i], counts[i]);
    }
  }
}

template <class In>
__device__ void stage(const Tiles& tiles, const Tile& tile, int operand, In* shared) {
  const Index start = tiles.outer.place<1>(tile.outer, operand).offset[0];
  Array<In, Tiles::packs_per_thread> held{};
  SC_UNROLL
  for (int i = 0; i < Tiles::packs_per_thread; ++i) {
    const Spot spot =
        tiles.rows.spot(static_cast<int>(i * blockDim.x + threadIdx.x), In::width, tile.rows, tile.columns);
    if (spot.count <= 0) continue;
    const Access& access = tiles.access[operand];
    const Index across = tiles.columns.indexer.place<1>(tile.columns.first + spot.across, operand).offset[0];
    held[i] =
        In::load(access, start + across + (tile.rows.first + spot.along) * access.step_bytes, spot.count);
  }
  SC_UNROLL
  for (int i = 0; i < Tiles::packs_per_thread; ++i) {
    const auto pack = static_cast<int>(i * blockDim.x + threadIdx.x);
    if (pack < tiles.rows.packs) shared[tiles.slot_of(pack)] = held[i];
  }
}

template <class Functor>
__device__ void finish_pack(const Tiles& tiles, const Tile& tile, const Functor& functor, const Spot& spot,
                            const Place<1 + Functor::inputs>& outer, const typename Functor::In* shared) {
  auto place = tiles.rows.indexer.place<1 + Functor::inputs>(tile.rows.first + spot.across);
  SC_UNROLL
  for (int k = 0; k <= Functor::inputs; ++k) {
    place.offset[k] += outer.offset[k] + (tile.columns.first + spot.along) * tiles.access[k].step_bytes;
  }
  Operands<Functor> held{};
  if (functor.reads_out()) held.out = Functor::Out::load(tiles.access[0], place.offset[0], spot.count);
  SC_UNROLL
  for (int k = 0; k < Functor::inputs; ++k) {
    // The first input that there is disagrees, or there would be no tiles.
    if (Functor::inputs == 1 || tiles.first_slot[k + 1] >= 0) {
      held.in[k] = tiles.gather(shared + tiles.first_slot[k + 1], spot);
    } else if (k < tiles.inputs) {
      held.in[k] = Functor::In::load(tiles.access[k + 1], place.offset[k + 1], spot.count);
    }
  }
  functor(held).store(tiles.access[0], place.offset[0], spot.count);
}

template <class Functor>
__global__ void __launch_bounds__(most_map_threads, 2)
    map_tiles(const __grid_constant__ Tiles tiles, const Functor functor) {
  using In = typename Functor::In;
  SC_DYNAMIC_SHARED(In, shared);
  for (Index number = blockIdx.x; number < tiles.count; number += gridDim.x) {
    const Tile tile = tiles.at(number);
    if (number != blockIdx.x) __syncthreads();
    SC_ROLLED
    for (int k = 1; k <= Functor::inputs; ++k) {
      if (tiles.first_slot[k] >= 0) stage(tiles, tile, k, shared + tiles.first_slot[k]);
    }
    const auto outer = tiles.outer.place<1 + Functor::inputs>(tile.outer);
    __syncthreads();
    SC_ROLLED
    for (auto pack = static_cast<int>(threadIdx.x); pack < tiles.columns.packs;
         pack += static_cast<int>(blockDim.x)) {
      const Spot spot = tiles.columns.spot(pack, In::width, tile.columns, tile.rows);
      if (spot.count > 0) finish_pack(tiles, tile, functor, spot, outer, shared);
    }
  }
}

/// For a nest that is simplified and not empty.
template <class Functor>
void map(const plan::LoopNest& nest, const Functor& functor, const Context& context) {
  const int threads = context.tuning.block_threads;
  if constexpr (Functor::inputs > 0) {
    if (const auto tiling = plan::plan_block_tiles(nest, threads * Tiles::packs_per_thread)) {
      const Tiles tiles(nest, *tiling);
      const Index shared_bytes = tiles.slots * Index{sizeof(typename Functor::In)};
      launch<map_tiles<Functor>>(context, tier_of(*tiling), {tiles.count, threads, shared_bytes}, tiles,
                                 functor);
      return;
    }
  }
  const plan::Packs packs = plan::cut_into_packs(nest, {}, 0);
  const Runs runs{{packs, nest.origin}, plan::volume(packs.axes), nest.operands - 1};
  launch<map_runs<Functor>>(context, packs.vector[0] ? "vector runs" : "interleaved runs",
                            {divide_up(runs.packs, threads * Runs::packs_per_thread), threads}, runs,
                            functor);
}

}  // namespace stridecheck::cuda
