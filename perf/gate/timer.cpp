#include "stridecheck/perf/gate/timer.hpp"

#include <fcntl.h>
#include <sched.h>

#include "stridecheck/conformance/run/process.hpp"
#include "stridecheck/conformance/run/results.hpp"
#include "stridecheck/core/case_line.hpp"

namespace stridecheck::perf {
namespace {

using conformance::JudgeOptions;

/// The closer the two samples of a pair, the more of the machine's noise they share.
constexpr double sample_seconds = 0.004;

/// Cores differ in what else they are doing, so both of a pair start on the same one.
void move_to_core(int core) {
  cpu_set_t all;
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(core, &one);
  if (sched_getaffinity(0, sizeof all, &all) != 0 || !CPU_ISSET(core, &all)) return;
  sched_setaffinity(0, sizeof one, &one);
  sched_setaffinity(0, sizeof all, &all);
}

}  // namespace

double shared_pace(std::span<const double> own, std::span<const double> other) {
  constexpr double most_stretch = 4;
  if (own.empty() || other.empty()) return 0;
  const double best = std::ranges::min(own);
  return std::clamp(std::ranges::min(other), best / most_stretch, best);
}

TimedCase::TimedCase(const Backend& backend, const std::string& file, const std::string& line)
    : steps_(parse_case(line).steps),
      host_(steps_, conformance::Spacing::compact,
            conformance::Descriptor(open(file.c_str(), O_RDWR | O_CLOEXEC)).get()),
      memory_(backend, host_) {}

conformance::Outcome TimedCase::start(const JudgeOptions& options) {
  conformance::Outcome outcome = conformance::rehearse(memory_, options);
  if (outcome.verdict != conformance::Verdict::pass) return outcome;
  const conformance::Watch watch(options.watcher, memory_);
  calls_ = calls_of(memory_, options.threads);
  calls_.calibrate(sample_seconds);
  return outcome;
}

conformance::Outcome TimedCase::verify(JudgeOptions options) const {
  options.reference_threads = usable_cores();
  return after_timing(conformance::judge_step({&memory_, 1}, options).front());
}

double TimedCase::sample(const JudgeOptions& options, int core, double pace_seconds) {
  const conformance::Watch watch(options.watcher, memory_);
  move_to_core(core);
  if (pace_seconds > 0) calls_.estimate_seconds = pace_seconds;
  calls_.restore_operands();
  return seconds_per_call(calls_.warm_sample(sample_seconds));
}

}  // namespace stridecheck::perf
