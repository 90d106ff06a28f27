#include "stridecheck/perf/measure.hpp"

#include <cmath>

#include "stridecheck/conformance/judge/judge.hpp"
#include "stridecheck/core/work.hpp"
#include "stridecheck/perf/arithmetic_limit.hpp"
#include "stridecheck/perf/memory_limit.hpp"

namespace stridecheck::perf {
namespace {

using conformance::BackendMemory;
using conformance::CaseMemory;
using conformance::Verdict;

/// Waking a pool and warming the caches are lost in a call this long.
constexpr double long_call_seconds = 0.05;

/// About what a device's timer takes to flush the cache before each call.
constexpr double device_set_up_seconds = 1e-3;

struct Contender {
  std::function<void()> work;
  std::function<void()> finish = [] {};
  Timing* timing = nullptr;               ///< Several limits may share one.
  const BackendMemory* memory = nullptr;  ///< Null for a limit on the host.
  double estimate_seconds = 0;
  std::vector<Run> samples = {};

  Run sample(double seconds) const {
    const Device* device = memory != nullptr ? memory->backend().device().get() : nullptr;
    if (device != nullptr && device->has_timer()) {
      return take_device_sample(
          [&] { return device->seconds_of(work); },
          static_cast<Index>(std::ceil(seconds / (estimate_seconds + device_set_up_seconds))));
    }
    return take_sample(work, finish,
                       static_cast<Index>(std::ceil(seconds / std::max(estimate_seconds, 1e-9))));
  }

  void calibrate(double seconds) {
    estimate_seconds = seconds_per_call(take_sample(work, finish, 1));
    if (estimate_seconds < long_call_seconds) {
      estimate_seconds = std::min(estimate_seconds, seconds_per_call(sample(seconds)));
    }
  }
};

double median_seconds(const std::vector<Run>& samples) {
  std::vector<double> seconds;
  for (const Run& run : samples) seconds.push_back(seconds_per_call(run));
  return median(seconds);
}

double paired_ratio(const Timing& numerator, const Timing& denominator) {
  std::vector<double> ratios;
  for (std::size_t round = 0; round < numerator.samples.size(); ++round) {
    ratios.push_back(seconds_per_call(numerator.samples[round]) /
                     seconds_per_call(denominator.samples[round]));
  }
  return median(ratios);
}

class Contest {
 public:
  Contest(const Case& steps, MeasureOptions options)
      : options_(std::move(options)), host_(steps, conformance::Spacing::compact) {
    host_.prepare(0);
  }

  Measurement run(std::span<const Backend> backends) {
    const BoundCall call(host_.step());
    Measurement result{moved_bytes(*call), flops(*call), std::vector<Timing>(backends.size()), {}, {}};
    result.limit.name = "limit";
    result.peak.name = "fma_peak";
    verify_and_enter(backends, result.backends);
    const bool multiplies = call->op->family() == Family::product;
    result.limit.on_host = !contenders_.empty() && contenders_.front().timing->on_host;
    if (result.limit.on_host) {
      enter_limits(result.limit);
      if (multiplies && is_float(call->dtype())) enter_peak(result.peak, result.flops);
    } else if (!contenders_.empty() && !multiplies) {
      enter_device_copy(*contenders_.front().memory, result.limit, static_cast<Index>(result.bytes / 2));
    }
    run_rounds();
    collect(result);
    return result;
  }

 private:
  void verify_and_enter(std::span<const Backend> backends, std::span<Timing> timings) {
    std::vector<Timing*> placed;
    for (std::size_t i = 0; i < backends.size(); ++i) {
      timings[i].name = backends[i].name();
      if (const auto barred = i < options_.barred.size() ? options_.barred[i] : std::nullopt) {
        timings[i].outcome = *barred;
        continue;
      }
      try {
        memories_.emplace_back(backends[i], host_);
        placed.push_back(&timings[i]);
      } catch (const BackendError& error) {
        timings[i].outcome = conformance::outcome_of(error);
      }
    }
    if (placed.empty()) return;
    const auto outcomes = conformance::judge_step(
        memories_, {.threads = options_.threads, .reference_threads = options_.threads});
    host_.reset();
    for (std::size_t i = 0; i < placed.size(); ++i) {
      placed[i]->outcome = outcomes[i];
      if (outcomes[i].verdict <= Verdict::imprecise) enter(memories_[i], *placed[i]);
    }
  }

  void enter(const BackendMemory& memory, Timing& timing) {
    const Backend& backend = memory.backend();
    const std::shared_ptr<EncodedCall> call(
        new EncodedCall(backend.encode(*host_.call_on(memory.base()), options_.threads)));
    call->mark_repeated();
    contenders_.push_back(
        {[&backend, call] { backend.run(*call); }, [&backend] { backend.synchronize(); }, &timing, &memory});
    contenders_.back().calibrate(options_.sample_seconds / 8);
    timing.on_host = !backend.has_device_memory();
  }

  void enter_device_copy(const BackendMemory& memory, Timing& timing, Index bytes) {
    const Device& device = *memory.backend().device();
    if (!device.can_copy() || bytes == 0) return;
    contenders_.push_back({[&device, bytes, to = device.allocate(bytes), from = device.allocate(bytes)] {
                             device.copy(to.get(), from.get(), bytes);
                           },
                           [&device] { device.synchronize(); }, &timing, &memory});
    contenders_.back().calibrate(options_.sample_seconds / 8);
  }

  void enter_peak(Timing& timing, double flops) {
    contenders_.push_back(
        {.work = [this, flops] { run_multiply_adds(host_.step().dtype, flops, options_.threads); },
         .timing = &timing});
    contenders_.back().calibrate(options_.sample_seconds / 8);
  }

  void enter_limits(Timing& timing) {
    streams_ = streams_for(host_);
    if (streams_.empty()) return;
    wait_for_idle_threads();
    // A short trial cannot compare the two kinds of store, since each leaves the cache wrong for the
    // other. So the best of each goes on to the rounds.
    for (const bool bypass_cache : {false, true}) {
      std::vector<Contender> limits;
      for (std::function<void()>& candidate : limit_candidates(streams_, options_.threads, bypass_cache)) {
        limits.push_back({.work = std::move(candidate), .timing = &timing});
        limits.back().calibrate(options_.sample_seconds / 8);
      }
      contenders_.push_back(*std::ranges::min_element(limits, {}, &Contender::estimate_seconds));
    }
  }

  void run_rounds() {
    const BoundCall call = host_.call_on(host_.working());
    const bool changes_inputs =
        reads_out(*call->op, call->attributes) || !host_.step().outputs.front().storage.empty();
    for (int round = 0; round < options_.rounds; ++round) {
      for (std::size_t turn = 0; turn < contenders_.size(); ++turn) {
        // Every other round runs backwards, so that drift favours nobody.
        Contender& contender = contenders_[round % 2 == 0 ? turn : contenders_.size() - 1 - turn];
        // Repeated updates, and a limit's writes, leave values such as subnormals that can be slow.
        if (changes_inputs && contender.memory != nullptr) {
          host_.reset();
          contender.memory->upload();
          contender.finish();
        }
        wait_for_idle_threads();
        if (contender.estimate_seconds < long_call_seconds) contender.sample(options_.sample_seconds / 8);
        contender.samples.push_back(contender.sample(options_.sample_seconds));
      }
    }
  }

  void collect(Measurement& result) {
    for (Contender& contender : contenders_) {
      Timing& timing = *contender.timing;
      const double seconds = median_seconds(contender.samples);
      if (!timing.samples.empty() && timing.seconds <= seconds) continue;
      timing.seconds = seconds;
      timing.samples = std::move(contender.samples);
    }
    for (Timing& timing : result.backends) {
      if (timing.samples.empty()) continue;
      if (timing.on_host == result.limit.on_host && !result.limit.samples.empty()) {
        timing.share_of_limit = paired_ratio(result.limit, timing);
      }
      if (timing.on_host && !result.peak.samples.empty()) {
        timing.share_of_peak = paired_ratio(result.peak, timing);
        timing.share_of_limit = std::max(timing.share_of_limit, timing.share_of_peak);
      }
      for (const Timing& peer : result.backends) {
        if (&peer == &timing || peer.samples.empty()) continue;
        timing.ratio_to_best_peer =
            std::min(timing.ratio_to_best_peer.value_or(INFINITY), paired_ratio(peer, timing));
      }
    }
  }

  MeasureOptions options_;
  CaseMemory host_;
  std::vector<BackendMemory> memories_;
  std::vector<Stream> streams_;
  std::vector<Contender> contenders_;
};

}  // namespace

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

Measurement measure(const Case& steps, std::span<const Backend> backends, const MeasureOptions& options) {
  return Contest(steps, options).run(backends);
}

}  // namespace stridecheck::perf
