#include "stridecheck/conformance/explain/causes.hpp"

#include <cmath>
#include <future>

#include "stridecheck/conformance/explain/remedies.hpp"
#include "stridecheck/conformance/explain/shrink.hpp"
#include "stridecheck/conformance/explain/traits.hpp"
#include "stridecheck/conformance/judge/feasibility.hpp"
#include "stridecheck/conformance/run/interruption.hpp"
#include "stridecheck/core/work.hpp"

namespace stridecheck::conformance {
namespace {

// Effort is counted and not timed, so that a run repeats. A unit is about a millisecond.
constexpr double effort_per_op = 4000;
constexpr double effort_of_python_start = 200;
constexpr double effort_of_timeout = 500;
constexpr double operations_per_unit = 20'000;

/// A stray access gives a wrong result or a fault, as the sizes fall.
Verdict kind_of(Verdict verdict) { return verdict == Verdict::memory ? Verdict::wrong : verdict; }

/// "failed: raised ValueError", or "killed by signal 6 (Aborted)".
std::string manner_of(const Outcome& outcome) {
  return outcome.verdict == Verdict::crash ? outcome.manner : std::string(name_of(kind_of(outcome.verdict)));
}

std::vector<int> ranks_in(const std::string& line) {
  std::vector<int> ranks;
  const Case steps = parse_case(line).steps;
  for (std::size_t i = 0; i < steps.back().operand_count(); ++i) {
    ranks.push_back(steps.back().operand(i).shape.size());
  }
  return ranks;
}

/// The offset is then there to show the fault, and does not cause it.
bool only_moves_off_guard(const Remedy& remedy, const Outcome& outcome) {
  return remedy.kind == Remedy::Kind::offset && outcome.signs.hit_guard;
}

/// A gross error must not be traded for one that only just misses its bound, or that rounding could explain.
bool is_as_telling(const Outcome& outcome, const Outcome& like) {
  return outcome.verdict != Verdict::wrong ||
         ((outcome.gross || !like.gross) && (like.signs.is_relaxed || !outcome.signs.is_relaxed));
}

/// Whether a failure has all that the other one needs, and is not gross where that is slight.
bool is_no_worse(const Cause& failure, const Cause& other) {
  const auto traits = [](const Cause& cause) {
    return traits_of(parse_case(cause.line).steps.back(), cause.outcome);
  };
  const bool is_slight = other.outcome.verdict == Verdict::wrong && !other.outcome.gross;
  return !(is_slight && failure.outcome.gross) && std::ranges::includes(traits(failure), traits(other));
}

/// For one op and dtype.
class Explainer {
 public:
  Explainer(const Profile& backend, const CaseSource& source, const ExplainOptions& options)
      : backend_(backend), source_(source), options_(options), worker_(backend, options.worker) {}

  void add_known(const KnownFailures::Entry& entry, double failing_share) {
    const CaseLine& line = entry.line;
    if (!backend_.objection_to(line.steps).empty()) return;
    worker_.stop();
    const Outcome outcome = worker_.judge(line.text);
    if (outcome.verdict == Verdict::pass || (outcome.verdict == Verdict::imprecise && !options_.strict)) {
      result_.now_passing.push_back(line);
    }
    if (!is_failure(outcome.verdict, options_.strict)) return;
    // Faults of arithmetic have no layout to tell them apart, but they have a size, and a reach.
    const bool is_resized = entry.relative_error > 0 &&
                            !(std::abs(std::log(outcome.relative_error / entry.relative_error)) < 0.25);
    if (is_resized || (entry.failing_share > 0 && failing_share > 1.5 * entry.failing_share + 0.05)) {
      result_.changed.push_back(line);
      return;
    }
    Cause cause =
        investigate({-1, {line.text, line.steps.back().op, line.steps.back().dtype, "known"}, outcome});
    cause.known = true;
    result_.causes.push_back(std::move(cause));
  }

  void add(const Finding& finding) {
    Cause* cause = nullptr;
    Cause found{finding, finding.job.line, finding.outcome, {}, "not examined, to save time"};
    try {
      if (effort_left_ > 0 && interrupting_signal == 0) {
        // That a known failure's remedy cures this one is too little to excuse it.
        if (!options_.thorough) cause = cured_like(finding);
        if (cause == nullptr) found = investigate(finding);
      }
    } catch (const Interrupted&) {
      effort_left_ = 0;
    }
    if (cause == nullptr) cause = find(found);
    if (cause == nullptr) cause = &result_.causes.emplace_back(std::move(found));
    cause->members.push_back(finding.job.line);
  }

  Explanation finish() { return std::move(result_); }

 private:
  enum class Process : std::uint8_t { any, fresh };

  Cause* find(const Cause& like) {
    const auto found = std::ranges::find_if(result_.causes, [&](const Cause& cause) {
      if (cause.signature() != like.signature()) return false;
      if (!options_.thorough) return true;
      return ranks_in(cause.line) == ranks_in(like.line) &&
             ((cause.known && options_.known.by_remedy) || is_no_worse(like, cause));
    });
    return found == result_.causes.end() ? nullptr : &*found;
  }

  Outcome attempt(const Case& steps, Process process) {
    const CaseLine line{steps, to_line(steps), ""};
    if (!backend_.objection_to(steps).empty()) return {Verdict::unsupported};
    try {
      require_feasible(line);
    } catch (const InputError&) {
      return {Verdict::unsupported};
    }
    if (process == Process::fresh) worker_.stop();
    effort_left_ -= worker_.is_running()
                        ? 1
                        : (backend_.spec.is_python() || backend_.on_device ? effort_of_python_start : 5);
    for (const Step& step : steps) {
      const double effort = element_operations(*BoundCall(step)) / operations_per_unit;
      effort_left_ -= step.op->custom != nullptr ? 4 + 20 * effort : effort;
    }
    Outcome outcome = worker_.judge(line.text);
    if (outcome.verdict == Verdict::timeout) effort_left_ -= effort_of_timeout;
    return outcome;
  }

  bool passes(const std::optional<Case>& steps, Process process) {
    if (!steps) return false;
    const Verdict verdict = attempt(*steps, process).verdict;
    return verdict != Verdict::unsupported && !is_failure(verdict, options_.strict);
  }

  /// The first cause whose remedies all apply to this failure and cure it, alone or with other causes'.
  Cause* cured_like(const Finding& finding) {
    const Case steps = parse_case(finding.job.line).steps;
    const std::vector<Remedy> remedies = remedies_for(steps);
    Cause* first = nullptr;
    std::optional<Case> all_together = steps;
    for (Cause& cause : result_.causes) {
      const auto applies = [&](const std::string& text) {
        return std::ranges::count(remedies, text, &Remedy::text) > 0;
      };
      if (cause.passes.empty() || manner_of(cause.outcome) != manner_of(finding.outcome) ||
          !std::ranges::all_of(cause.passes, applies)) {
        continue;
      }
      const auto remedy = [&](const std::string& text) {
        return *std::ranges::find(remedies, text, &Remedy::text);
      };
      if (std::ranges::all_of(cause.passes, [&](const std::string& text) {
            return passes(remedied(steps, remedy(text)), Process::any);
          })) {
        return &cause;
      }
      if (!all_together || remedy(cause.passes.front()).kind == Remedy::Kind::size) continue;
      all_together = remedied(*all_together, remedy(cause.passes.front()));
      if (first == nullptr) first = &cause;
    }
    return first != nullptr && passes(all_together, Process::any) ? first : nullptr;
  }

  Case shrunk(const Case& steps, const Outcome& like, Process process, bool drops_calls) {
    // A hang shows in a small case long before the full timeout.
    if (like.verdict == Verdict::timeout) {
      worker_.set_timeout(std::max(options_.worker.timeout_seconds / 30, 1));
    }
    const auto fails = [&](const Case& candidate) {
      if (effort_left_ <= 0) return false;
      const Outcome outcome = attempt(candidate, process);
      return manner_of(outcome) == manner_of(like) && is_as_telling(outcome, like);
    };
    Case small = shrink(steps, fails, {drops_calls, like.verdict == Verdict::memory});
    worker_.set_timeout(options_.worker.timeout_seconds);
    return small;
  }

  /// Fills in a cause from a case, if that fails in this way.
  bool adopt(Cause& cause, const Case& steps, Process process) {
    Outcome outcome = attempt(steps, process);
    if (manner_of(outcome) != manner_of(cause.first.outcome)) return false;
    cause.line = to_line(steps);
    cause.outcome = std::move(outcome);
    return true;
  }

  void find_remedies(Cause& cause, const Case& steps, Process process) {
    cause.passes.clear();
    if (steps.size() > 1) {
      cause.passes.emplace_back("without the call before it");
      return;
    }
    for (const bool about_size : {false, true}) {
      for (const Remedy& remedy : remedies_for(steps)) {
        // Each remedy that fails to cure a hang costs a whole timeout.
        if (effort_left_ <= 0 && cause.outcome.verdict == Verdict::timeout) return;
        if (only_moves_off_guard(remedy, cause.outcome)) continue;
        if ((remedy.kind == Remedy::Kind::size) == about_size && passes(remedied(steps, remedy), process)) {
          cause.passes.push_back(remedy.text);
        }
      }
      if (!cause.passes.empty()) return;
    }
  }

  /// The case, after as few of its predecessors as make it fail in a new process.
  std::optional<Case> with_predecessors(Cause& cause) {
    const std::vector<Index>& history = cause.first.history;
    for (std::size_t count = 0; effort_left_ > 0 || count == 0;
         count = std::min(std::max<std::size_t>(4 * count, 1), history.size())) {
      std::string line;
      for (const Index number : std::span(history).last(count)) {
        line += source_.at(number, backend_).value_or(Job{}).line + "; ";
      }
      Case steps = parse_case(line + cause.first.job.line).steps;
      if (adopt(cause, steps, Process::fresh)) return steps;
      if (count == history.size()) break;
    }
    return std::nullopt;
  }

  Cause investigate(const Finding& finding) {
    Cause cause{finding, finding.job.line, finding.outcome};
    // Most kernels keep no state, so one process serves, and only the result is tried in a new one.
    Case steps = shrunk(parse_case(finding.job.line).steps, finding.outcome, Process::any, true);
    if (steps.size() == 1 &&
        (finding.outcome.verdict == Verdict::timeout || adopt(cause, steps, Process::any))) {
      find_remedies(cause, steps, Process::any);
      if (find(cause) != nullptr || adopt(cause, steps, Process::fresh)) return cause;
    }
    cause = {finding, finding.job.line, finding.outcome};
    const std::optional<Case> sequence = with_predecessors(cause);
    if (!sequence) {
      cause.caveat = "it did not fail again in a new process: it depends on chance, or on many earlier calls";
      return cause;
    }
    steps = shrunk(*sequence, finding.outcome, Process::any, false);
    if (!adopt(cause, steps, Process::fresh)) steps = *sequence;
    if (steps.size() != 2 || to_line(steps) == to_line(*sequence)) {
      steps = shrunk(steps, finding.outcome, Process::fresh, true);
    }
    adopt(cause, steps, Process::fresh);
    // It may fail only as a process's first call, and any remedy would then seem to cure it in a used one.
    find_remedies(cause, steps, Process::fresh);
    return cause;
  }

  const Profile& backend_;
  const CaseSource& source_;
  const ExplainOptions& options_;
  Worker worker_;
  double effort_left_ = options_.thorough ? HUGE_VAL : effort_per_op;
  Explanation result_;
};

struct Task {
  std::vector<const KnownFailures::Entry*> known;
  std::vector<Finding> findings;
  double failing_share = 0;
  Explanation result;
};

void carry_out(Task& task, Explainer& explainer) {
  try {
    for (const KnownFailures::Entry* entry : task.known) explainer.add_known(*entry, task.failing_share);
  } catch (const Interrupted&) {  // NOLINT(bugprone-empty-catch): add() notices it too.
  }
  // Gross errors first: they make the better examples.
  std::ranges::sort(task.findings, {}, [](const Finding& finding) {
    return std::pair(finding.outcome.verdict <= Verdict::wrong && !finding.outcome.gross, finding.number);
  });
  for (const Finding& finding : task.findings) explainer.add(finding);
  task.result = explainer.finish();
}

}  // namespace

std::string Cause::signature() const {
  std::string text = fmt::format("{} {} {}", first.job.op->name, manner_of(outcome), caveat);
  for (const std::string& remedy : passes) text += ", " + remedy;
  // With no remedy, only the smallest case can tell two faults apart.
  if (passes.empty() && caveat.empty()) text += line.substr(line.find(' ', line.find(' ') + 1));
  return text;
}

std::vector<std::string> Cause::notes() const {
  std::vector<std::string> lines;
  for (const std::string& remedy : passes) lines.push_back("passes " + remedy);
  if (!caveat.empty()) lines.push_back(caveat);
  constexpr std::size_t longest = 200;
  const std::string& found = first.job.line;
  if (line != found) {
    lines.push_back("shrunk from " + (found.size() <= longest ? found : found.substr(0, longest) + "..."));
  }
  return lines;
}

Index Explanation::known_failures() const {
  Index count = 0;
  for (const Cause& cause : causes) count += cause.known ? std::ssize(cause.members) : 0;
  return count;
}

Explanation explain(const Profile& backend, const CaseSource& source, const Results& results,
                    const ExplainOptions& options) {
  std::map<OpAndType, Task> by_op;
  for (const KnownFailures::Entry& entry : options.known.entries) {
    by_op[{entry.line.steps.back().op, entry.line.steps.back().dtype}].known.push_back(&entry);
  }
  for (Finding& finding : results.findings()) {
    if (is_failure(finding.outcome.verdict, options.strict)) {
      by_op[{finding.job.op, finding.job.dtype}].findings.push_back(std::move(finding));
    }
  }
  std::vector<Task*> tasks;
  for (auto& [key, task] : by_op) {
    tasks.push_back(&task);
    if (!task.findings.empty()) task.failing_share = results.by_op().at(key).failing_share(options.strict);
  }

  std::atomic<std::size_t> next = 0;
  std::vector<std::future<void>> threads;
  for (Index i = std::clamp<Index>(free_memory_bytes() / source.peak_bytes(), 1, options.jobs); i > 0; --i) {
    threads.push_back(std::async(std::launch::async, [&] {
      for (std::size_t number = next++; number < tasks.size(); number = next++) {
        Explainer explainer(backend, source, options);
        carry_out(*tasks[number], explainer);
      }
    }));
  }
  for (std::future<void>& thread : threads) thread.get();

  Explanation all;
  for (Task* task : tasks) {
    std::ranges::move(task->result.causes, std::back_inserter(all.causes));
    std::ranges::move(task->result.now_passing, std::back_inserter(all.now_passing));
    std::ranges::move(task->result.changed, std::back_inserter(all.changed));
  }
  return all;
}

}  // namespace stridecheck::conformance
