// One kernel for every tier of plan::RowTeams. Rows in segments take two launches of it.
#include "stridecheck/impl/cuda/families.hpp"
#include "stridecheck/impl/cuda/kernels/launch.cuh"
#include "stridecheck/impl/cuda/kernels/row_ops.cuh"
#include "stridecheck/impl/plan/row_teams.hpp"

namespace stridecheck::cuda {

namespace role = plan::operand;

enum class Pass : std::uint8_t { only, summarise_segments, merge_segments };

struct Rows {
  PackWalk terms;
  Indexer lanes;
  Team team;
  Index lane_count;
  Divider lane_blocks;
  int block_lanes;
  Index packs;
  Index segment_packs;
  Index segments;
  bool cached;
  int cache_packs = 0;  ///< The team's shared values follow them.
  Pass pass = Pass::only;
  Index blocks = 0;
  void* partials = nullptr;
  bool is_mixed = false;  ///< A sum's result, or a norm's weight and bias, are in f32.
};

/// A thread's packs are every team's size from `first` to `last`. Only it touches their place in the cache.
template <class Packed>
struct Share {
  Index first;
  Index last;
  Packed* cache;
};

template <class Op, class Packed>
__device__ typename Op::Summary summarise(const Rows& rows, const Op& op, Share<Packed> share,
                                          Index row_offset) {
  constexpr int unroll = 4;
  const PackWalk& terms = rows.terms;
  typename Op::Summary summary = Op::nothing();
  SC_ROLLED
  for (Index first = share.first; first < share.last; first += unroll * rows.team.size()) {
    Array<Packed, unroll> held{};
    Array<int, unroll> counts{};
    SC_UNROLL
    for (int i = 0; i < unroll; ++i) {
      const Index position = first + i * rows.team.size();
      if (position >= share.last) break;
      const auto place = terms.indexer.place<1>(position, role::x);
      counts[i] = terms.count_at(place.innermost);
      held[i] = Packed::load(terms.access[role::x], row_offset + place.offset[0], counts[i]);
    }
    SC_UNROLL
    for (int i = 0; i < unroll; ++i) {
      if (counts[i] == 0) break;
      summary = op.with(summary, Op::Of::unpack(held[i]), counts[i]);
      if (Op::reduces || !rows.cached) continue;
      *share.cache = held[i];
      share.cache += blockDim.x;
    }
  }
  return summary;
}

template <class Op, class Packed, class T>
__device__ void write_row(const Rows& rows, Share<Packed> share, Index lane, const Scale<T>& scale) {
  using E = typename Op::Of;
  constexpr int operands = Op::affine ? 4 : 2;
  const PackWalk& terms = rows.terms;
  const auto row = rows.lanes.place<operands>(lane);
  SC_ROLLED
  for (Index position = share.first; position < share.last; position += rows.team.size()) {
    const auto place = terms.indexer.place<operands>(position);
    const int count = terms.count_at(place.innermost);
    const auto load = [&](int k) {
      return Packed::load(terms.access[k], row.offset[k] + place.offset[k], count);
    };
    const Packed x = rows.cached ? *share.cache : load(role::x);
    if (rows.cached) share.cache += blockDim.x;
    Packed weight{};
    Packed bias{};
    const bool weighted = Op::affine && terms.access[role::weight].origin != nullptr;
    const bool biased = Op::affine && terms.access[role::bias].origin != nullptr;
    const bool is_mixed = E::bytes == 2 && rows.is_mixed;
    if constexpr (Op::affine) {
      if (weighted && !is_mixed) weight = load(role::weight);
      if (biased && !is_mixed) bias = load(role::bias);
    }
    typename E::Values values = E::unpack(x);
    update(values, [&](T value, int) { return Op::apply(value, scale); });
    if constexpr (Op::affine) {
      // Every row reads the same few parameters, so they are cached, and single loads will do.
      const auto parameter = [&](int k, const Packed& packed) {
        typename E::Values wide = E::unpack(packed);
        if (!is_mixed) return wide;
        const std::byte* first = terms.access[k].origin + row.offset[k] + place.offset[k];
        update(wide, [&](T, int i) {
          return i < count ? Element<DType::f32>::load(first + i * terms.access[k].step_bytes) : 0;
        });
        return wide;
      };
      if (weighted) combine(OpId::mul, values, parameter(role::weight, weight));
      if (biased) combine(OpId::add, values, parameter(role::bias, bias));
    }
    E::pack(values).store(terms.access[role::out], row.offset[role::out] + place.offset[role::out], count);
  }
}

/// Two blocks of the largest size leave a thread 64 registers, which is too few for doubles.
template <class Op>
__global__ void __launch_bounds__(plan::most_team_threads, Op::Of::bytes == 8 ? 1 : 2)
    along_rows(const __grid_constant__ Rows rows, const Op op) {
  using Packed = typename Op::Of::Packed;
  using Summary = typename Op::Summary;
  SC_DYNAMIC_SHARED(Packed, cache);
  auto* const partials = static_cast<Summary*>(rows.partials);
  const int member = rows.team.member();
  for (Index block = blockIdx.x; block < rows.blocks; block += gridDim.x) {
    Index segment = block;
    const Index lane = rows.lane_blocks.take_from(segment) * rows.block_lanes + rows.team.number();
    const bool live = lane < rows.lane_count;
    const Index start = segment * rows.segment_packs;
    const Share<Packed> share{start + member, lesser(start + rows.segment_packs, rows.packs),
                              rows.cached ? cache + threadIdx.x : cache};

    Summary summary = Op::nothing();
    if (live && rows.pass == Pass::merge_segments) {
      SC_ROLLED
      for (Index i = member; i < rows.segments; i += rows.team.size()) {
        summary = summary.merged(partials[i * rows.lane_count + lane]);
      }
    } else if (live) {
      summary = summarise(rows, op, share, rows.lanes.place<1>(lane, role::x).offset[0]);
    }
    summary = rows.team.merge(summary, reinterpret_cast<Summary*>(cache + rows.cache_packs));
    if (!live) continue;
    if (rows.pass == Pass::summarise_segments) {
      if (member == 0) partials[segment * rows.lane_count + lane] = summary;
    } else if constexpr (Op::reduces) {
      if (member != 0) continue;
      std::byte* const result = rows.terms.access[role::out].origin + rows.lanes.place<1>(lane).offset[0];
      Op::Of::store_total(result, op.result(summary), rows.is_mixed);
    } else {
      write_row<Op>(rows, share, lane, op.scale(summary));
    }
  }
}

namespace {

/// Enough for a summary from each thread.
constexpr Index team_bytes_per_thread = sizeof(Moments<double>);

std::string tier_of(const plan::RowTeams& teams) {
  const char* size =
      teams.team * (teams.across ? teams.block_lanes : 1) <= plan::warp_threads ? "a warp" : "a block";
  return std::string(teams.across ? "across rows, by " : "along rows, by ") +
         (teams.segments > 1 ? "several blocks" : size) + (teams.cached ? ", cached" : "");
}

template <class Op>
void run_rows(const plan::RowNest& nest, const Op& op, bool is_mixed, const Context& context) {
  const Tuning& tuning = context.tuning;
  const plan::RowTeams teams =
      plan::plan_teams(nest, {tuning.block_threads, tuning.wanted_blocks,
                              tuning.shared_bytes - 2 * tuning.block_threads * team_bytes_per_thread});
  const int threads = teams.team * teams.block_lanes;
  const Index lanes = plan::volume(teams.lanes);
  const Index packs = plan::volume(teams.terms.axes);
  Rows rows{{teams.terms, teams.origin},
            Indexer(teams.lanes),
            Team(teams.team, teams.across ? teams.block_lanes : 1),
            lanes,
            Divider(divide_up(lanes, teams.block_lanes)),
            teams.block_lanes,
            packs,
            teams.segment_packs,
            teams.segments,
            teams.cached};
  rows.is_mixed = is_mixed;
  if (teams.cached) rows.cache_packs = static_cast<int>(divide_up(packs, teams.team) * threads);
  const Index summary_bytes = sizeof(typename Op::Summary);
  const Index shared_bytes =
      rows.cache_packs * plan::pack_bytes + rows.team.shared_values(threads) * summary_bytes;
  const auto start = [&](Pass pass, Index segments) {
    rows.pass = pass;
    rows.blocks = rows.lane_blocks.divisor() * segments;
    launch<along_rows<Op>>(context, tier_of(teams), {rows.blocks, threads, shared_bytes}, rows, op);
  };
  if (teams.segments == 1) {
    start(Pass::only, 1);
    return;
  }
  const Scratch partials(lanes * teams.segments * summary_bytes, context);
  rows.partials = partials.get();
  start(Pass::summarise_segments, teams.segments);
  start(Pass::merge_segments, Op::reduces ? 1 : teams.segments);
}

}  // namespace

void rows(const Call& call, const Context& context) {
  const OpId id = call.op->id;
  const Attributes& attributes = call.attributes;
  const plan::RowNest nest = plan::row_nest_of(call);
  const Index divisor =
      plan::volume(nest.terms) - (call.op->has(attribute::correction) ? attributes.correction : 0);
  const bool is_mixed = call.typing().is_mixed();
  if (divisor <= 0) {
    Call fill(OpId::fill, call.out);
    fill.attributes.value = id == OpId::sum ? 0.0 : NAN;
    elementwise(fill, context);
  } else if (id == OpId::sum || id == OpId::mean) {
    for_wrapping(call.dtype(), [&]<class E>(E) {
      run_rows(nest, Summing<E>{static_cast<typename E::Total>(id == OpId::mean ? divisor : 1)}, is_mixed,
               context);
    });
  } else {
    for_float(call.dtype(), [&]<class E>(E) {
      using T = typename E::Compute;
      const TakingMoments<E> moments{id != OpId::rms_norm, static_cast<T>(divisor)};
      if (id == OpId::softmax) {
        run_rows(nest, Softmax<E>{}, is_mixed, context);
      } else if (id == OpId::log_softmax) {
        run_rows(nest, LogSoftmax<E>{}, is_mixed, context);
      } else if (id == OpId::var || id == OpId::std) {
        run_rows(nest, Spread<E>{moments, id == OpId::std}, is_mixed, context);
      } else if (id == OpId::layer_norm || id == OpId::rms_norm || id == OpId::group_norm) {
        const bool on_std = call.op->has(attribute::eps_on) && attributes.eps_on == EpsOn::std;
        run_rows(nest, Normalising<E>{moments, static_cast<T>(attributes.eps), on_std}, is_mixed, context);
      } else {
        lacks_case(id);
      }
    });
  }
}

}  // namespace stridecheck::cuda
