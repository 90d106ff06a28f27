// Tiled attention with an online softmax, for any strides and head sizes. Each warp has eight queries. For
// the scores a lane is a key, and for the results a channel.
#include "stridecheck/core/geometry.hpp"
#include "stridecheck/impl/cuda/families.hpp"
#include "stridecheck/impl/cuda/kernels/elements.cuh"
#include "stridecheck/impl/cuda/kernels/launch.cuh"

namespace stridecheck::cuda {

constexpr int warp_lanes = 32;
constexpr int warp_queries = 8;
constexpr int most_warps = 4;

/// An operand of rank 4, with a stride of 0 where it is broadcast.
struct Heads {
  Heads() = default;
  explicit Heads(const View& view, int rank = 4) : origin(view.bytes()) {
    for (int axis = 0; axis < rank; ++axis)
      stride_bytes[axis] = plan::stride_bytes(view, axis - rank + view.rank());
  }

  __device__ std::byte* at(Index batch, Index head, Index token, Index channel) const {
    return origin + batch * stride_bytes[0] + head * stride_bytes[1] + token * stride_bytes[2] +
           channel * stride_bytes[3];
  }

  std::byte* origin = nullptr;
  Array<Index, 4> stride_bytes{};
};

struct Attending {
  AttentionShape of;
  Heads q;
  Heads k;
  Heads v;
  Heads mask;
  Heads out;
  Heads lse;
  bool has_boolean_mask;
  double softcap;
  /// A block has some queries of one head, and some channels of their results.
  Divider channel_blocks;
  Divider query_blocks;
  Divider heads;
  Index blocks;
};

template <class T>
struct AttentionTiles {
  Array<Array<T, warp_lanes + 1>, warp_lanes>
      keys;  ///< The spare column spreads a key's channels over the banks.
  Array<Array<T, warp_lanes>, most_warps * warp_queries> queries;
  Array<Array<T, warp_lanes>, most_warps * warp_queries> weights;
};

template <class E>
class AttentionBlock {
 public:
  using T = typename E::Compute;
  /// Channels of the result for each lane.
  static constexpr int lane_channels = sizeof(T) == 8 ? 2 : 4;

  __device__ AttentionBlock(const Attending& call, AttentionTiles<T>& tiles, Index block)
      : call_(call),
        of_(call.of),
        tiles_(tiles),
        lane_(static_cast<int>(threadIdx.x) % warp_lanes),
        row_(static_cast<int>(threadIdx.x) / warp_lanes * warp_queries) {
    channel_ = call.channel_blocks.take_from(block) * lane_channels * warp_lanes + lane_;
    first_query_ = call.query_blocks.take_from(block) * block_queries();
    head_ = call.heads.take_from(block);
    batch_ = block;
    key_head_ = head_ / (of_.heads / of_.key_heads);
    SC_UNROLL
    for (int i = 0; i < warp_queries; ++i) tops_[i] = static_cast<T>(-INFINITY);
  }

  __device__ void run() {
    const Index last = lesser(lesser(first_query_ + block_queries(), of_.queries) + of_.band_end, of_.keys);
    for (Index key = -lesser(-(first_query_ + of_.band_start), Index{0}); key < last; key += warp_lanes) {
      const auto count = static_cast<int>(lesser(last - key, Index{warp_lanes}));
      Array<T, warp_queries> scores = multiply(key, count);
      mix(key, count, weigh(key, count, scores));
    }
    finish();
  }

 private:
  __device__ static int block_queries() { return static_cast<int>(blockDim.x) / warp_lanes * warp_queries; }
  __device__ Index query(int i) const { return first_query_ + row_ + i; }

  __device__ Array<T, warp_queries> multiply(Index key, int count) {
    Array<T, warp_queries> scores{};
    for (Index first = 0; first < of_.head_size; first += warp_lanes) {
      const auto channels = static_cast<int>(lesser(of_.head_size - first, Index{warp_lanes}));
      __syncthreads();
      for (int j = row_ / warp_queries; j < count && lane_ < channels; j += block_queries() / warp_queries) {
        tiles_.keys[j][lane_] = E::load(call_.k.at(batch_, key_head_, key + j, first + lane_));
      }
      for (int i = 0; i < warp_queries && lane_ < channels; ++i) {
        tiles_.queries[row_ + i][lane_] =
            query(i) < of_.queries ? E::load(call_.q.at(batch_, head_, query(i), first + lane_)) : 0;
      }
      __syncthreads();
      for (int channel = 0; channel < channels && lane_ < count; ++channel) {
        const T k = tiles_.keys[lane_][channel];
        SC_UNROLL
        for (int i = 0; i < warp_queries; ++i)
          scores[i] = fma(tiles_.queries[row_ + i][channel], k, scores[i]);
      }
    }
    return scores;
  }

  __device__ T masked(T score, Index position, Index key) const {
    const auto hidden = static_cast<T>(-INFINITY);
    if (position >= of_.queries || key < position + of_.band_start || key > position + of_.band_end)
      return hidden;
    score *= static_cast<T>(of_.scale);
    if (const auto cap = static_cast<T>(call_.softcap); cap != 0) score = cap * tanh(score / cap);
    if (call_.mask.origin == nullptr) return score;
    const std::byte* const mask = call_.mask.at(batch_, head_, position, key);
    return call_.has_boolean_mask ? (*mask != std::byte{0} ? score : hidden) : score + E::load(mask);
  }

  /// Leaves the weights in shared memory, and returns the factors for what was summed before.
  __device__ Array<T, warp_queries> weigh(Index key, int count, Array<T, warp_queries>& scores) {
    __syncthreads();
    SC_UNROLL
    for (int i = 0; i < warp_queries; ++i) {
      if (lane_ < count)
        tiles_.queries[row_ + i][lane_] = scores[i] = masked(scores[i], query(i), key + lane_);
    }
    __syncthreads();
    Array<T, warp_queries> factors{};
    SC_UNROLL
    for (int i = 0; i < warp_queries; ++i) {
      if (query(i) >= of_.queries) continue;
      T top = tops_[i];
      for (int j = 0; j < count; ++j)
        top = tiles_.queries[row_ + i][j] > top ? tiles_.queries[row_ + i][j] : top;
      // While all is masked, subtracting the maximum would give NaN.
      const T pivot = top == static_cast<T>(-INFINITY) ? 0 : top;
      factors[i] = exp(tops_[i] - pivot);
      tops_[i] = top;
      if (lane_ < count) tiles_.weights[row_ + i][lane_] = exp(scores[i] - pivot);
    }
    __syncthreads();
    return factors;
  }

  /// A tile is summed by itself first, so that error grows slowly.
  __device__ void mix(Index key, int count, const Array<T, warp_queries>& factors) {
    SC_UNROLL
    for (int c = -1; c < lane_channels; ++c) {
      // The first turn sums the weights themselves.
      if (c >= 0 && channel_ + c * warp_lanes >= of_.value_size) break;
      Array<T, warp_queries> parts{};
      for (int j = 0; j < count; ++j) {
        const T v = c < 0 ? 1 : E::load(call_.v.at(batch_, key_head_, key + j, channel_ + c * warp_lanes));
        SC_UNROLL
        for (int i = 0; i < warp_queries; ++i) {
          if (query(i) < of_.queries) parts[i] = fma(tiles_.weights[row_ + i][j], v, parts[i]);
        }
      }
      SC_UNROLL
      for (int i = 0; i < warp_queries; ++i) sums_[c + 1][i] = fma(sums_[c + 1][i], factors[i], parts[i]);
    }
  }

  __device__ void finish() const {
    SC_UNROLL
    for (int i = 0; i < warp_queries; ++i) {
      if (query(i) >= of_.queries) break;
      const T total = sums_[0][i];
      if (channel_ == 0 && call_.lse.origin != nullptr) {
        Element<DType::f32>::store(call_.lse.at(batch_, head_, query(i), 0), tops_[i] + log(total));
      }
      SC_UNROLL
      for (int c = 0; c < lane_channels; ++c) {
        if (channel_ + c * warp_lanes >= of_.value_size) break;
        E::store(call_.out.at(batch_, head_, query(i), channel_ + c * warp_lanes),
                 total == 0 ? 0 : sums_[c + 1][i] / total);
      }
    }
  }

  const Attending& call_;
  const AttentionShape& of_;
  AttentionTiles<T>& tiles_;
  int lane_;
  int row_;  ///< The warp's first, in the block.
  Index channel_;
  Index first_query_;
  Index head_;
  Index key_head_;
  Index batch_;
  Array<T, warp_queries> tops_;
  Array<Array<T, warp_queries>, lane_channels + 1> sums_{};
};

template <class E>
__global__ void __launch_bounds__(most_warps* warp_lanes, 1) attend(const __grid_constant__ Attending call) {
  SC_SHARED(AttentionTiles<typename E::Compute>, tiles, [1]);
  for (Index block = blockIdx.x; block < call.blocks; block += gridDim.x)
    AttentionBlock<E>(call, tiles[0], block).run();
}

void attention(const Call& call, const Context& context) {
  const AttentionShape of(call);
  const View* mask = call.find_input("mask");
  const Index warps = std::min<Index>(divide_up(of.queries, warp_queries), most_warps);
  const Index query_blocks = divide_up(of.queries, warps * warp_queries);
  for_float(call.dtype(), [&]<class E>(E) {
    const Index channel_blocks =
        std::max<Index>(divide_up(of.value_size, AttentionBlock<E>::lane_channels * warp_lanes), 1);
    const Attending attending{of,
                              Heads(call.inputs[0]),
                              Heads(call.inputs[1]),
                              Heads(call.inputs[2]),
                              mask != nullptr ? Heads(*mask) : Heads(),
                              Heads(call.out),
                              call.output_count() > 1 ? Heads(call.output(1), 3) : Heads(),
                              mask != nullptr && mask->dtype == DType::boolean,
                              call.attributes.softcap,
                              Divider(channel_blocks),
                              Divider(query_blocks),
                              Divider(of.heads),
                              of.batch * of.heads * query_blocks * channel_blocks};
    launch<attend<E>>(context, "attention", {attending.blocks, static_cast<int>(warps) * warp_lanes},
                      attending);
  });
}

}  // namespace stridecheck::cuda
