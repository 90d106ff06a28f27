// topk, gather and scatter_add. An index that is out of range touches no memory.
#include "stridecheck/core/geometry.hpp"
#include "stridecheck/impl/cuda/families.hpp"
#include "stridecheck/impl/cuda/kernels/lines.cuh"

namespace stridecheck::cuda {

/// Ordered by its key, and then by its place.
struct Ranked {
  __device__ bool precedes(const Ranked& other) const {
    return key < other.key || (key == other.key && place < other.place);
  }
  __device__ Ranked merged(const Ranked& other) const { return other.precedes(*this) ? other : *this; }

  template <class Function>
  __device__ Ranked map(Function function) const {
    return {function(key), function(place)};
  }

  __device__ static Ranked last() { return {~0ULL, max_size}; }

  /// The largest first, with NaN above all and the two zeros alike.
  __device__ static Ranked of_value(double value, Index place) {
    const auto bits = static_cast<unsigned long long>(__double_as_longlong(value == 0 ? 0.0 : value));
    return {value != value ? 0 : (bits >> 63 != 0 ? bits : ~bits ^ (1ULL << 63)), place};
  }

  unsigned long long key;
  long long place;
};

/// One stage of a bitonic sort of each `length` entries, a power of two.
struct SortStage {
  Ranked* entries;
  Index pairs;
  Index length;
  Index run;
  Index distance;
};

__global__ void __launch_bounds__(most_line_threads) sort_stage(const SortStage stage) {
  for (Index pair = Index{blockIdx.x} * blockDim.x + threadIdx.x; pair < stage.pairs;
       pair += Index{gridDim.x} * blockDim.x) {
    const Index low = 2 * pair - (pair & (stage.distance - 1));
    const Ranked a = stage.entries[low];
    const Ranked b = stage.entries[low + stage.distance];
    if (b.precedes(a) != ((low & (stage.length - 1) & stage.run) == 0)) continue;
    stage.entries[low] = b;
    stage.entries[low + stage.distance] = a;
  }
}

/// Entries in scratch, with a power of two of them for each line.
struct Ranking {
  __device__ Ranked* of(const Line& line) const { return entries + line.number * padded; }

  Ranked* entries;
  Index padded;
};

/// x, out, index
template <class E>
struct Selecting {
  enum class Pass : std::uint8_t { only, list, write };

  __device__ void put(const Line& line, Index i, Index place) const {
    *reinterpret_cast<typename E::Bits*>(line.at(1, i)) =
        *reinterpret_cast<const typename E::Bits*>(line.at(0, place));
    has_wide_indices ? Element<DType::i64>::store(line.at(2, i), place)
                     : Element<DType::i32>::store(line.at(2, i), place);
  }

  __device__ void operator()(const Line& line) const {
    const auto entry = [&](Index i) {
      return i < line.length ? Ranked::of_value(E::load(line.at(0, i)), i) : Ranked::last();
    };
    if (pass == Pass::list)
      return line.for_each(ranking.padded, [&](Index i) { ranking.of(line)[i] = entry(i); });
    if (pass == Pass::write)
      return line.for_each(k, [&](Index i) { put(line, i, ranking.of(line)[i].place); });
    Ranked before{0, -1};
    for (Index round = 0; round < k; ++round) {
      Ranked best = Ranked::last();
      line.for_each(line.length, [&](Index i) {
        if (const Ranked own = entry(i); before.precedes(own)) best = best.merged(own);
      });
      before = line.merge(best);
      if (line.is_leader()) put(line, round, before.place);
    }
  }

  Pass pass;
  Index k;
  bool has_wide_indices;
  Ranking ranking;
};

struct Indices {
  explicit Indices(const Call& call, const IndexRange& range)
      : origin(call.inputs[range.operand].bytes()),
        step_bytes(plan::stride_bytes(call.inputs[range.operand], 0)),
        count(call.inputs[range.operand].count()),
        limit(range.count),
        is_wide(call.inputs[range.operand].dtype == DType::i64) {}

  /// `limit` for one that is out of range.
  __device__ Index at(Index i) const {
    const Index index = load_index(origin + i * step_bytes, is_wide);
    return index >= 0 && index < limit ? index : limit;
  }

  const std::byte* origin;
  Index step_bytes;
  Index count;
  Index limit;
  bool is_wide;
};

/// A thread for each element of the slices. The operands are out and x.
struct SliceWalk {
  /// The element's slice, and its offsets within that.
  __device__ Place<2> place(Index position, Index& slice) const {
    const Index inner = inner_count.take_from(position);
    slice = slices.take_from(position);
    return others.place<2>(position * inner_count.divisor() + inner);
  }

  Indices indices;
  Indexer others;
  Divider inner_count;  ///< Of the elements that lie closer together than the slices.
  Divider slices;
  Index count;
  Array<std::byte*, 2> origin;
  Array<Index, 2> step_bytes;
};

template <int Bytes>
__global__ void __launch_bounds__(most_line_threads) gather_elements(const __grid_constant__ SliceWalk walk) {
  for (Index i = Index{blockIdx.x} * blockDim.x + threadIdx.x; i < walk.count;
       i += Index{gridDim.x} * blockDim.x) {
    Index slice = 0;
    const Place<2> place = walk.place(i, slice);
    const Index index = walk.indices.at(slice);
    if (index == walk.indices.limit) continue;
    *reinterpret_cast<Unsigned<Bytes>*>(walk.origin[0] + place.offset[0] + slice * walk.step_bytes[0]) =
        *reinterpret_cast<const Unsigned<Bytes>*>(walk.origin[1] + place.offset[1] +
                                                  index * walk.step_bytes[1]);
  }
}

struct ListingIndices {
  __device__ void operator()(const Line& line) const {
    line.for_each(ranking.padded, [&](Index i) {
      ranking.entries[i] =
          i < indices.count ? Ranked{static_cast<unsigned long long>(indices.at(i)), i} : Ranked::last();
    });
  }

  Indices indices;
  Ranking ranking;
};

/// The thread of the first of equal indices adds them all in order, so there are no atomics, and one
/// rounding.
// Left to itself, ptxas would spill registers to fit in more blocks.
template <class E>
__global__ void __launch_bounds__(most_line_threads, 1)
    add_sorted(const __grid_constant__ SliceWalk walk, const Ranked* sorted) {
  using T = typename E::Total;
  for (Index i = Index{blockIdx.x} * blockDim.x + threadIdx.x; i < walk.count;
       i += Index{gridDim.x} * blockDim.x) {
    Index next = 0;
    const Place<2> place = walk.place(i, next);
    const unsigned long long key = sorted[next].key;
    if (static_cast<Index>(key) == walk.indices.limit || (next > 0 && sorted[next - 1].key == key)) continue;
    std::byte* const out = walk.origin[0] + place.offset[0] + static_cast<Index>(key) * walk.step_bytes[0];
    const auto goes_on = [&] { return next < walk.indices.count && sorted[next].key == key; };
    auto total = static_cast<T>(E::load(out));  // NOLINT(bugprone-signed-char-misuse): it is a number.
    while (goes_on()) {
      T part = 0;
      for (int terms = 0; terms < 64 && goes_on(); ++terms, ++next) {
        part += static_cast<T>(
            E::load(walk.origin[1] + place.offset[1] + sorted[next].place * walk.step_bytes[1]));
      }
      total += part;
    }
    E::store(out, total);
  }
}

namespace {

/// Up to this k, a line is searched once for each result.
constexpr Index most_rounds = 16;

Index padded_length(Index length) {
  return static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(length)));
}

Geometry over_elements(Index count, const Context& context) {
  const auto threads = static_cast<int>(std::min<Index>(round_up(count, 32), context.tuning.block_threads));
  return {divide_up(count, Index{4} * threads), threads};
}

void sort_lines(const Ranking& ranking, Index lines, const Context& context) {
  const Index pairs = lines * ranking.padded / 2;
  for (Index run = 2; run <= ranking.padded; run *= 2) {
    for (Index distance = run / 2; distance > 0; distance /= 2) {
      launch<sort_stage>(context, "sort", over_elements(pairs, context),
                         SortStage{ranking.entries, pairs, ranking.padded, run, distance});
    }
  }
}

SliceWalk slices_of(const Call& call, const View& x) {
  const Indices indices(call, IndexRange(call));
  const plan::Lines lines =
      plan::lines_of(std::array{call.out, x}, from_front(call.attributes.axis, x.rank()));
  Index inner = 1;
  for (const plan::Axis& axis : lines.outer)
    inner *= plan::pace(axis, 0) < std::abs(lines.step_bytes[0]) ? axis.extent : 1;
  return {indices,
          Indexer(lines.outer),
          Divider(inner),
          Divider(indices.count),
          plan::volume(lines.outer) * indices.count,
          {lines.origin[0], lines.origin[1]},
          {lines.step_bytes[0], lines.step_bytes[1]}};
}

}  // namespace

void topk(const Call& call, const Context& context) {
  const View& x = call.inputs[0];
  const int axis = from_front(call.attributes.axis, x.rank());
  const plan::Lines lines = plan::lines_of(std::array{x, call.out, call.output(1)}, axis);
  const Index length = x.shape[axis];
  for_float(x.dtype, [&]<class E>(E) {
    using Pass = typename Selecting<E>::Pass;
    Selecting<E> op{Pass::only, call.attributes.k, call.output(1).dtype == DType::i64, {}};
    if (op.k <= most_rounds) return run_lines("topk by rounds", lines, length, op, context);
    const Scratch entries(x.count() / length * padded_length(length) * Index{sizeof(Ranked)}, context);
    op.ranking = {reinterpret_cast<Ranked*>(entries.get()), padded_length(length)};
    op.pass = Pass::list;
    run_lines("topk by sorting", lines, length, op, context);
    sort_lines(op.ranking, x.count() / length, context);
    op.pass = Pass::write;
    run_lines("topk by sorting", lines, length, op, context);
  });
}

void gather(const Call& call, const Context& context) {
  const SliceWalk walk = slices_of(call, call.inputs[0]);
  for_size(call.out.element_bytes(), [&](auto bytes) {
    launch<gather_elements<decltype(bytes)::value>>(context, "gather", over_elements(walk.count, context),
                                                    walk);
  });
}

void scatter_add(const Call& call, const Context& context) {
  const Index count = call.inputs[0].count();
  if (count == 0) return;
  const SliceWalk walk = slices_of(call, call.inputs[1]);
  const Scratch entries(padded_length(count) * Index{sizeof(Ranked)}, context);
  const Ranking ranking{reinterpret_cast<Ranked*>(entries.get()), padded_length(count)};
  run_lines("list indices", {{}, {}, {plan::Axis{}}}, count, ListingIndices{walk.indices, ranking}, context);
  sort_lines(ranking, 1, context);
  for_wrapping(call.dtype(), [&]<class E>(E) {
    launch<add_sorted<E>>(context, "scatter_add", over_elements(walk.count, context), walk,
                          static_cast<const Ranked*>(ranking.entries));
  });
}

}  // namespace stridecheck::cuda
