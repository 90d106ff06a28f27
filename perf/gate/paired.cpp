#include "stridecheck/perf/gate/paired.hpp"

#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <list>

#include "stridecheck/conformance/judge/case_memory.hpp"
#include "stridecheck/conformance/run/interruption.hpp"
#include "stridecheck/conformance/run/results.hpp"
#include "stridecheck/conformance/run/worker.hpp"
#include "stridecheck/perf/gate/evidence.hpp"
#include "stridecheck/perf/gate/timer.hpp"
#include "stridecheck/perf/measure.hpp"

namespace stridecheck::perf {
namespace {

using conformance::Outcome;
using conformance::Profile;
using conformance::Request;
using conformance::Verdict;

/// The baseline's, then the candidate's.
template <class T>
using Both = std::array<T, 2>;

struct OpenCase {
  const CaseLine& line;
  ComparedCase& result;
  Both<std::vector<double>> seconds = {};
};

/// One pair of processes.
class Pass {
 public:
  Pass(const Both<const Profile*>& builds, const PairedOptions& options, std::size_t cases)
      : builds_(builds), options_(options), cases_(cases), timers_{timer_for(0), timer_for(1)} {}

  /// Returns whether the case needs another pass.
  bool measure(OpenCase& open) {
    Both<Outcome> outcomes;
    for (const int side : {0, 1}) {
      const std::string objection = builds_[side]->objection_to(open.line.steps);
      if (!objection.empty()) outcomes[side] = {Verdict::unsupported, objection};
    }
    if (outcomes[1].verdict != Verdict::pass) return !settle(open.result, outcomes);
    const conformance::Descriptor file(memfd_create("stridecheck-case", MFD_CLOEXEC));
    conformance::CaseMemory memory(open.line.steps, conformance::Spacing::compact, file.get());
    memory.prepare_other_data();
    ask_both({Request::Kind::load, open.line.text, fmt::format("/proc/{}/fd/{}", getpid(), file.get())},
             memory, outcomes);
    std::vector<double> ratios = take_pairs(open, outcomes);
    if (open.result.passes.empty()) {
      // In the state that the timed calls left, and on data that they never saw.
      memory.prepare(0);
      ask_both({Request::Kind::verify, open.line.text}, memory, outcomes);
    }
    return !settle(open.result, outcomes) && weigh_pass(open, std::move(ratios));
  }

 private:
  /// Until one side fails.
  std::vector<double> take_pairs(OpenCase& open, Both<Outcome>& outcomes) {
    std::vector<double> ratios;
    while (std::ssize(ratios) < options_.pairs && outcomes[0].verdict == Verdict::pass &&
           outcomes[1].verdict == Verdict::pass) {
      const int core = sched_getcpu();
      const Both<double> paces{shared_pace(open.seconds[0], open.seconds[1]),
                               shared_pace(open.seconds[1], open.seconds[0])};
      for (const std::size_t turn : {0, 1}) {
        // Every other pair runs backwards, so that drift favours nobody.
        const std::size_t side = (turn + ratios.size()) % 2;
        const conformance::Answer answer =
            timers_[side].ask({Request::Kind::sample, open.line.text, "", core, paces[side]});
        outcomes[side] = answer.outcome;
        open.seconds[side].push_back(answer.seconds);
      }
      ratios.push_back(open.seconds[1].back() / open.seconds[0].back());
    }
    return ratios;
  }

  conformance::Worker timer_for(int side) const {
    return {*builds_[side],
            {.threads = options_.threads, .timeout_seconds = options_.timeout_seconds, .times = true}};
  }

  /// Each side that has passed so far.
  void ask_both(const Request& request, const conformance::CaseMemory& memory, Both<Outcome>& outcomes) {
    for (const int side : {0, 1}) {
      if (outcomes[side].verdict != Verdict::pass) continue;
      outcomes[side] = timers_[side].ask(request).outcome;
      memory.reset();
    }
  }

  /// Whether the outcomes decide the case without a time.
  bool settle(ComparedCase& result, const Both<Outcome>& outcomes) const {
    const std::optional<Change> change = change_of(outcomes[0].verdict, outcomes[1].verdict, options_.strict);
    if (!change) return false;
    const int side = change == Change::added ? 0 : 1;
    const Outcome& outcome = outcomes[side];
    result.change = *change;
    result.interval.reset();
    result.detail =
        fmt::format("{}{}: {}{}{}", side == 0 ? "in the baseline, " : "", name_of(outcome.verdict),
                    outcome.detail, outcome.output.empty() ? "" : "\nit printed:\n", outcome.output);
    if (fails_gate(*change)) {
      result.replay = conformance::replay_command({builds_[1]->spec, options_.threads}, result.line);
    }
    return true;
  }

  bool weigh_pass(OpenCase& open, std::vector<double> ratios) const {
    ComparedCase& result = open.result;
    result.passes.push_back(std::move(ratios));
    const Judgement judgement = weigh(result.passes, options_.threshold, cases_);
    result.change = judgement.change;
    result.interval = judgement.interval;
    result.baseline_seconds = median(open.seconds[0]);
    result.candidate_seconds = median(open.seconds[1]);
    return judgement.wants_more;
  }

  Both<const Profile*> builds_;
  const PairedOptions& options_;
  std::size_t cases_;
  Both<conformance::Worker> timers_;
};

}  // namespace

Comparison compare_builds(const Profile& baseline, const Profile& candidate,
                          std::span<const Workload> workloads, const PairedOptions& options) {
  Comparison comparison{{baseline.title(), baseline.description},
                        {candidate.title(), candidate.description},
                        options.threshold};
  for (const Workload& workload : workloads) {
    for (const CaseLine& line : workload.cases) comparison.cases.push_back({workload.name, line.text});
  }
  std::list<OpenCase> open;
  for (const Workload& workload : workloads) {
    for (const CaseLine& line : workload.cases) open.push_back({line, comparison.cases[open.size()]});
  }
  try {
    for (int number = 1; !open.empty(); ++number) {
      if (options.starting) options.starting(number, open.size());
      Pass pass({&baseline, &candidate}, options, comparison.cases.size());
      open.remove_if([&](OpenCase& next) {
        if (pass.measure(next)) return false;
        if (options.settled) options.settled(next.result);
        return true;
      });
    }
  } catch (const conformance::Interrupted&) {
    comparison.notes.emplace_back("The run was interrupted.");
  }
  if (comparison.count(Change::inconclusive) > 0 && open.empty()) {
    comparison.notes.emplace_back(
        "Noise prevented a verdict on some cases. A quieter machine or more --rounds may settle them.");
  }
  return comparison;
}

}  // namespace stridecheck::perf
