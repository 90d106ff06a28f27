#include "stridecheck/conformance/judge/judge.hpp"

#include <system_error>

#include "stridecheck/conformance/judge/compare.hpp"

namespace stridecheck::conformance {
namespace {

/// The worse verdict, with its detail.
void absorb(Outcome& worst, const Outcome& other) {
  const double bound_used = std::max(worst.bound_used, other.bound_used);
  const bool informative = worst.informative || other.informative;
  if (severity(other.verdict) > severity(worst.verdict)) worst = other;
  worst.bound_used = bound_used;
  worst.informative = informative;
}

reference::Rules rules_for(const Backend& backend) {
  return {.flags = backend.flags(), .allowed_ulp = static_cast<double>(backend.allowed_ulp())};
}

Outcome verdict_on(const Observation& seen, const BackendMemory& memory, const JudgeOptions& options) {
  if (!seen.finished) return seen.fault;
  const BoundCall given = memory.host().call_on(memory.host().given());
  Outcome outcome{.informative = false};
  for (std::size_t output = 0; output < seen.results.size(); ++output) {
    if (seen.lacks_optional_outputs && given->spec(given->inputs.size() + output).arity == Arity::optional)
      continue;
    absorb(outcome,
           compare(*given, seen.results[output], rules_for(memory.backend()), options.reference_threads,
                   {output, &seen.results}, seen.fault.verdict == Verdict::pass));
  }
  if (seen.fault.verdict == Verdict::pass) return outcome;
  outcome.verdict = seen.fault.verdict;
  outcome.detail = seen.fault.detail + (outcome.detail.empty() ? "" : "\n") + outcome.detail;
  return outcome;
}

/// Takes the verdict on a call whose operands were to be late, and calls again to see if it keeps to the
/// stream.
void check_stream(Outcome& outcome, const Observation& first, const BackendMemory& memory,
                  const JudgeOptions& options) {
  const Outcome of_first = outcome;
  bool in_time = first.in_time;
  Order last = Order::later;
  const auto again = [&](Order order) {
    const Observation seen = observe_once(memory, options, order);
    const bool is_same = seen.fault.verdict == Verdict::pass && seen.results == first.results;
    if (is_fault(seen.fault.verdict)) memory.host().reset();
    in_time = seen.in_time;
    return is_same ? of_first : verdict_on(seen, memory, options);
  };
  const auto is_right = [](const Outcome& of) { return conformance::is_right(of.verdict); };
  // Loading or compiling a kernel outlasts a stall, but only once.
  if (is_right(outcome) && !in_time) absorb(outcome, again(last));
  // A call that outlasts both has waited for its stream, which leaves open where its work then went.
  if (is_right(outcome) && (!in_time || memory.is_small()) &&
      memory.backend().device()->traits().can_bypass) {
    last = Order::bypassed;
    absorb(outcome, again(last));
  }
  // The last call tells this from a kernel that is wrong only the first time.
  if (outcome.verdict == Verdict::wrong && is_right(again(Order::lenient)) && !is_right(again(last))) {
    outcome.signs.ignores_stream = true;
    outcome.detail +=
        "\nit ignores the stream: some of its work does not wait for the stream that the call was given, or "
        "that stream does not wait for the work";
  }
}

}  // namespace

Outcome rehearse(const BackendMemory& memory, const JudgeOptions& options) {
  return observe(memory, options).fault;
}

std::vector<Outcome> judge_step(std::span<const BackendMemory> memories, const JudgeOptions& options) {
  std::vector<Observation> observations;
  std::vector<const Outputs*> results;
  for (const BackendMemory& memory : memories) {
    if (!observations.empty() && is_fault(observations.back().fault.verdict)) memory.host().reset();
    observations.push_back(observe(memory, options));
  }
  for (const Observation& seen : observations) {
    if (seen.finished) results.push_back(&seen.results);
  }
  const CaseMemory& host = memories.front().host();
  const BoundCall given = host.call_on(host.given());
  std::vector<std::optional<Outcome>> passes(results.size());
  if (results.size() > 1) {
    passes = pass_together(*given, results, options.reference_threads);
  }

  std::vector<Outcome> outcomes;
  auto next_pass = passes.begin();
  for (std::size_t i = 0; i < memories.size(); ++i) {
    const Observation& seen = observations[i];
    const std::optional<Outcome> pass = seen.finished ? *next_pass++ : std::nullopt;
    const bool is_clean = seen.finished && seen.fault.verdict == Verdict::pass;
    Outcome& outcome =
        outcomes.emplace_back(pass && is_clean ? *pass : verdict_on(seen, memories[i], options));
    if (!is_clean || !memories[i].can_delay()) continue;
    if (memories.size() > 1) host.reset();
    check_stream(outcome, seen, memories[i], options);
  }
  return outcomes;
}

std::vector<Outcome> judge(std::span<const Backend> backends, const Case& steps,
                           const JudgeOptions& options) {
  std::optional<CaseMemory> host;
  try {
    host.emplace(steps, spacing_for(backends.front()));
  } catch (const std::system_error&) {
    if (!address_limit()) throw;
    return {backends.size(), {Verdict::unsupported, "the case does not fit under ulimit -v"}};
  }
  std::vector<Outcome> worst(backends.size(), {.informative = false});
  const auto has_failed = [](const Outcome& outcome) { return is_fault(outcome.verdict); };
  try {
    std::vector<BackendMemory> memories;
    for (const Backend& backend : backends) memories.emplace_back(backend, *host);
    for (std::size_t step = 0; step < steps.size() && !std::ranges::all_of(worst, has_failed); ++step) {
      host->prepare(step);
      std::vector<Outcome> outcomes = judge_step(memories, options);
      for (std::size_t i = 0; i < outcomes.size(); ++i) {
        if (steps.size() > 1 && outcomes[i].verdict != Verdict::unsupported) {
          outcomes[i].detail = fmt::format("call {}: {}", step + 1, outcomes[i].detail);
        }
        absorb(worst[i], outcomes[i]);
      }
    }
  } catch (const BackendError& error) {
    std::ranges::fill(worst, outcome_of(error));
  }
  return worst;
}

}  // namespace stridecheck::conformance
