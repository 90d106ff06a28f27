// Each channel is a lane of its own, and channels' moments are merged into their group's. That way
// vectors run along space or across channels, whichever is contiguous, and a channel's weight and
// bias fold into its scale.
#include "stridecheck/impl/cpu/engine.hpp"
#include "stridecheck/impl/cpu/families.hpp"
#include "stridecheck/impl/cpu/parallel.hpp"
#include "stridecheck/impl/cpu/rows/row_engine.hpp"
#include "stridecheck/impl/plan/boxes.hpp"

namespace stridecheck::cpu {
namespace {

constexpr Index most_slab_lanes = 16384;

struct Interval {
  Index first;
  Index count;
};

/// Some samples, and some channels of each.
struct Slab {
  Interval samples;
  Interval channels;
};

class GroupNorm {
 public:
  GroupNorm(const Call& call, const Options& options)
      : call_(call),
        x_(call.inputs.front()),
        options_(options),
        group_size_(x_.shape[1] / call.attributes.groups),
        space_(x_.count() / x_.shape[0] / x_.shape[1]),
        most_lanes_(std::min(most_slab_lanes, options.tuning.tiles.direct_bytes / 4)),
        output_(output_of(call, options)) {}

  /// A slab holds whole groups: enough for runs to be long, and then as few as stay cached.
  void run() const {
    const Index size = x_.element_bytes();
    const plan::TileLimits& limits = options_.tuning.tiles;
    const auto long_run = [&](int axis) {
      return divide_up(4 * limits.long_run_bytes,
                       std::max(std::abs(call_.out.strides[axis]), Index{1}) * size);
    };
    const Index cached_lanes = limits.cached_bytes / (space_ * size);
    const Index least_samples = std::min({long_run(0), x_.shape[0], most_lanes_ / 16});
    const Index wanted = std::min(std::max(long_run(1), cached_lanes), most_lanes_ / least_samples);
    const Index channels = std::clamp(round_down(wanted, group_size_), group_size_, x_.shape[1]);
    const Index samples =
        std::clamp(std::min(std::max(least_samples, cached_lanes / channels), most_lanes_ / channels),
                   Index{1}, x_.shape[0]);

    const Index across = divide_up(x_.shape[1], channels);
    const Index slabs = across * divide_up(x_.shape[0], samples);
    const Index cost = 3 * x_.count() * size;
    // With few slabs, the threads share each one.
    const bool shared = slabs < 4 * threads_for(cost, options_);
    const Options serial = on_one_thread(options_);
    parallel_for(slabs, cost, shared ? serial : options_, [&](Index first, Index last) {
      std::optional<Plan> latest;
      for (Index slab = first; slab < last; ++slab) {
        const Index sample = slab / across * samples;
        const Index channel = slab % across * channels;
        normalise({{sample, std::min(samples, x_.shape[0] - sample)},
                   {channel, std::min(channels, x_.shape[1] - channel)}},
                  shared ? options_ : serial, latest);
      }
    });
  }

 private:
  bool samples_are_inner() const { return std::abs(call_.out.strides[0]) < std::abs(call_.out.strides[1]); }

  /// 0 unless two slabs fit the cache.
  Index next_slab_bytes(const Slab& slab) const {
    const bool small = slab.samples.count * slab.channels.count * space_ * x_.element_bytes() <=
                       options_.tuning.tiles.cached_bytes;
    const Index stride = slab.channels.count < x_.shape[1] ? slab.channels.count * x_.strides[1]
                                                           : slab.samples.count * x_.strides[0];
    return small ? stride * x_.element_bytes() : 0;
  }

  /// The strides of an operand that is absent number the lanes, whatever order the planner gives them.
  struct Plan {
    plan::RowTiling tiling;
    Index first_lane = 0;
    Slab slab;

    Index lane(const BlockCursor& lanes, Index i) const {
      return first_lane + lanes.start(plan::operand::bias) + lanes.offsets(plan::operand::bias)[i];
    }
  };

  Plan plan_for(const Slab& slab) const {
    const auto part = [&](const View& view) {
      return slice(slice(view, 0, slab.samples.first, slab.samples.count), 1, slab.channels.first,
                   slab.channels.count);
    };
    const plan::LoopNest all = plan::nest_of(std::array{part(call_.out), part(x_)});
    const plan::Axis* lanes = all.axes.end() - 2;
    plan::RowNest nest{all.origin, x_.element_bytes(), {lanes, lanes + 2}, {all.axes.begin(), lanes}};
    Index first_lane = 0;
    Index step = 1;
    for (const int i : samples_are_inner() ? std::array{1, 0} : std::array{0, 1}) {
      plan::Axis& axis = nest.lanes[i];
      const bool backwards = axis.stride_bytes[plan::operand::out] < 0;
      if (backwards) flip(axis, nest.origin);
      first_lane += backwards ? step * (axis.extent - 1) : 0;
      axis.stride_bytes[plan::operand::bias] = backwards ? -step : step;
      step *= axis.extent;
    }
    return {plan_rows(nest, {.output = output_},
                      slab.samples.first + slab.channels.first == 0 ? options_ : on_one_thread(options_)),
            first_lane, slab};
  }

  /// Most slabs have the shape of the one before.
  const Plan& move_plan(std::optional<Plan>& plan, const Slab& slab) const {
    if (!plan || plan->slab.samples.count != slab.samples.count ||
        plan->slab.channels.count != slab.channels.count) {
      return plan.emplace(plan_for(slab));
    }
    for (const auto& [k, view] : {std::pair{plan::operand::out, &call_.out}, {plan::operand::x, &x_}}) {
      plan->tiling.origin[k] +=
          (slab.samples.first - plan->slab.samples.first) * plan::stride_bytes(*view, 0) +
          (slab.channels.first - plan->slab.channels.first) * plan::stride_bytes(*view, 1);
    }
    plan->slab = slab;
    return *plan;
  }

  /// Calls visit(lane, channel within the part, group within the slab) for a part's lanes.
  template <class Visit>
  void for_each_lane(const Slab& slab, const Slab& part, Visit visit) const {
    const Index groups = slab.channels.count / group_size_;
    const bool inner = samples_are_inner();
    for (Index channel = 0; channel < part.channels.count; ++channel) {
      const Index group = (part.channels.first - slab.channels.first + channel) / group_size_;
      for (Index sample = 0; sample < part.samples.count; ++sample) {
        visit(inner ? channel * part.samples.count + sample : sample * part.channels.count + channel, channel,
              sample * groups + group);
      }
    }
  }

  /// A slab is cut into parts only if one group has more channels than there may be lanes.
  template <class Visit>
  void for_each_part(const Slab& slab, Visit visit) const {
    for (Index done = 0; done < slab.channels.count; done += most_lanes_) {
      visit(Slab{slab.samples,
                 {slab.channels.first + done, std::min(most_lanes_, slab.channels.count - done)}});
    }
  }

  void read_parameter(std::string_view name, const Interval& channels, double* values, double absent) const {
    if (const View* given = call_.find_input(name)) {
      copy(dense_view(values, DType::f64, {channels.count}), slice(*given, 0, channels.first, channels.count),
           on_one_thread(options_), Stores::cached);
    } else {
      std::fill_n(values, channels.count, absent);
    }
  }

  void normalise(const Slab& slab, const Options& options, std::optional<Plan>& latest) const {
    Scratch scratch;
    const Index group_count = slab.samples.count * (slab.channels.count / group_size_);
    const Index lane_count = std::min(slab.samples.count * slab.channels.count, most_lanes_);
    const Summaries groups = Summaries::take(scratch, group_count);
    auto* known = scratch.take<Index>(group_count);
    std::fill_n(known, group_count, 0);

    const Summaries channels = Summaries::take(scratch, lane_count);
    for_each_part(slab, [&](const Slab& part) {
      const Plan& plan = move_plan(latest, part);
      summarise_rows({plan.tiling, x_.dtype, Statistic::moments, options},
                     [&](const BlockCursor& lanes, Summaries summaries) {
                       for (Index i = 0; i < lanes.size(); ++i) {
                         const Index lane = plan.lane(lanes, i);
                         channels.first[lane] = summaries.first[i];
                         channels.second[lane] = summaries.second[i];
                       }
                     });
      for_each_lane(slab, part, [&](Index lane, Index, Index group) {
        merge(Statistic::moments, groups.from(group), known[group], channels.from(lane), space_, 1);
        known[group] += space_;
      });
    });
    for (Index group = 0; group < group_count; ++group) {
      groups.second[group] = Epsilon(call_.attributes.eps, call_.attributes.eps_on)
                                 .factor(groups.second[group] / static_cast<double>(known[group]));
    }

    const Scales all = Scales::take(scratch, lane_count);
    double* weights = channels.first;
    double* biases = channels.second;
    for_each_part(slab, [&](const Slab& part) {
      read_parameter("weight", part.channels, weights, 1);
      read_parameter("bias", part.channels, biases, 0);
      for_each_lane(slab, part, [&](Index lane, Index channel, Index group) {
        all.centre[lane] = groups.first[group];
        all.factor[lane] = groups.second[group] * weights[channel];
        all.offset[lane] = biases[channel];
      });
      const Plan& plan = move_plan(latest, part);
      transform_rows({.tiling = plan.tiling,
                      .dtype = x_.dtype,
                      .statistic = Statistic::moments,
                      .options = options,
                      .next_job_bytes = next_slab_bytes(slab)},
                     [&](const BlockCursor& lanes, Scales scales) {
                       for (Index i = 0; i < lanes.size(); ++i) {
                         const Index lane = plan.lane(lanes, i);
                         scales.centre[i] = all.centre[lane];
                         scales.factor[i] = all.factor[lane];
                         scales.offset[i] = all.offset[lane];
                       }
                     });
    });
  }

  const Call& call_;
  const View& x_;
  const Options& options_;
  Index group_size_;
  Index space_;
  Index most_lanes_;
  plan::Output output_;
};

/// Where channels are short and each group is one run, a lane for each channel would cost more than
/// its elements. Then a group is a lane, with the weight and bias spread out to one for each element.
bool run_as_whole_groups(const Call& call, const Options& options) {
  const View& x = call.inputs.front();
  const Index size = x.element_bytes();
  const Index groups = call.attributes.groups;
  const Index sample = x.count() / x.shape[0];
  const Index space = sample / x.shape[1];
  const plan::TileLimits& limits = options.tuning.tiles;
  if (space * size >= limits.long_run_bytes || sample * size > 2 * limits.cached_bytes) return false;
  const Dims shape{x.shape[0], groups, sample / groups};
  const std::optional<View> from = plan::view_as(x, shape);
  const std::optional<View> to = plan::view_as(call.out, shape);
  if (!from || !to || from->strides[2] != 1 || to->strides[2] != 1) return false;

  Scratch scratch;
  const auto spread = [&](std::string_view name) {
    const View* given = call.find_input(name);
    if (given == nullptr) return View{nullptr, x.dtype, shape, {0, 0, 0}};
    const View dense =
        dense_view(scratch.take(sample * given->element_bytes()), given->dtype, {x.shape[1], space});
    copy(dense, {given->data, given->dtype, dense.shape, {given->strides[0], 0}}, on_one_thread(options),
         Stores::cached);
    return View{dense.data, given->dtype, shape, {0, shape[2], 1}};
  };
  const plan::LoopNest all = plan::nest_of(std::array{*to, *from, spread("weight"), spread("bias")});
  normalise(call, {all.origin, size, {all.axes[1], all.axes[2]}, {all.axes[0]}}, options);
  return true;
}

}  // namespace

void group_norm(const Call& call, const Options& options) {
  if (!run_as_whole_groups(call, options)) GroupNorm(call, options).run();
}

}  // namespace stridecheck::cpu
