#include "stridecheck/conformance/judge/judge.hpp"

#include <system_error>

#include "stridecheck/conformance/judge/compare.hpp"
#include "stridecheck/conformance/judge/npy_dump.hpp"
#include "stridecheck/core/overlap.hpp"
#include "stridecheck/reference/reference.hpp"

namespace stridecheck::conformance {
namespace {

bool overlaps_partly(const Call& call) {
  for (std::size_t output = 0; output < call.output_count(); ++output) {
    const View& out = call.output(output);
    for (std::size_t i = 0; i < call.inputs.size() + output; ++i) {
      const bool in_place = is_elementwise(*call.op) && same_elements(call.operand(i), out);
      if (!in_place && overlap(call.operand(i), out) != Overlap::no) return true;
    }
  }
  return false;
}

bool may_trap(const Call& call) {
  const Formula formula = formula_of(*call.op, call.attributes);
  if (is_float(call.dtype()) || (formula.inner != OpId::div && formula.outer != OpId::div)) return false;
  bool found = false;
  reference::evaluate(call, {},
                      [&](Index, const reference::Expected& expected) { found |= expected.may_trap; });
  return found;
}

/// PyTorch raises an error where others store an infinity.
bool may_be_refused(const Backend& backend, const Call& call) {
  if (backend.declares(SC_CANONICAL) || call.op->family() != Family::fill || !is_float(call.dtype()))
    return false;
  const double size = std::abs(call.attributes.value.real());
  return std::isfinite(size) && size > reference::format_of(call.dtype()).largest();
}

/// Why the call is not put to this backend, or nothing.
std::string reason_not_to_ask(const Backend& backend, const Call& call) {
  if (!backend.supports(*call.op, call.dtype())) return std::string(lacks_op);
  if (std::string objection = overlap_objection(backend, call); !objection.empty()) return objection;
  if (!backend.declares(SC_CANONICAL) && may_trap(call)) return "an integer division could trap";
  return "";
}

/// All that can be said without the reference.
struct Observation {
  Outcome fault;
  bool finished = false;
  std::vector<std::vector<std::byte>> results = {};  ///< One for each output.
};

Observation observe(const BackendMemory& memory, const JudgeOptions& options) {
  const Backend& backend = memory.backend();
  const CaseMemory& host = memory.host();
  if (std::string reason = reason_not_to_ask(backend, *host.call_on(host.given())); !reason.empty()) {
    return {{Verdict::unsupported, std::move(reason)}};
  }
  if (!options.dump.empty()) dump_question(host, options.dump);
  const BoundCall original = host.call_on(memory.base());
  const EncodedCall call = backend.encode(*original, options.threads);
  try {
    const Watch watch(options.watcher, memory);
    memory.upload();
    backend.run(call);
    memory.download();
  } catch (const BackendError& error) {
    if (may_be_refused(backend, *original) && !host.first_difference()) {
      return {{Verdict::unsupported, "it refuses a value that overflows the dtype"}};
    }
    if (error.status() != SC_UNSUPPORTED || !host.first_difference()) return {outcome_of(error)};
    return {{Verdict::memory, "wrote to its operands, and then called the case unsupported"}};
  }
  if (const auto operand = call.altered_operand(*original)) {
    return {{Verdict::memory,
             fmt::format("changed the shape, strides or pointer of {}", host.step().operand_name(*operand))}};
  }
  Observation seen{{}, true};
  for (std::size_t i = 0; i < original->output_count(); ++i) {
    seen.results.push_back(host.take_result(i));
    if (!options.dump.empty()) dump_answer(host, i, seen.results.back(), options.dump);
  }
  if (const std::optional<Index> offset = host.first_difference()) {
    seen.fault = {Verdict::memory, "wrote to " + host.placement().describe(host.step_number(), *offset)};
  }
  return seen;
}

/// The worse verdict, with its detail.
void absorb(Outcome& worst, const Outcome& other) {
  worst.bound_used = std::max(worst.bound_used, other.bound_used);
  worst.informative |= other.informative;
  if (other.verdict <= worst.verdict) return;
  worst.verdict = other.verdict;
  worst.detail = other.detail;
  worst.map = other.map;
  worst.gross = other.gross;
  worst.missed = other.missed;
  worst.relative_error = other.relative_error;
}

reference::Rules rules_for(const Backend& backend) {
  return {.flags = backend.flags(), .allowed_ulp = static_cast<double>(backend.allowed_ulp())};
}

}  // namespace

std::string overlap_objection(const Backend& backend, const Call& call) {
  const bool objects = !backend.declares(SC_ANY_OVERLAP) && overlaps_partly(call);
  return objects ? "out overlaps an input, and it does not declare SC_ANY_OVERLAP" : "";
}

Outcome outcome_of(const BackendError& error) {
  if (error.status() == SC_UNSUPPORTED) return {Verdict::unsupported, error.what()};
  if (error.status() == SC_WRONG) return {Verdict::wrong, error.what()};
  if (error.status() == SC_INVALID) {
    return {Verdict::wrong, fmt::format("refused a valid call: {}", error.what())};
  }
  return {Verdict::crash, fmt::format("failed: {}", error.what())};
}

Outcome rehearse(const BackendMemory& memory, const JudgeOptions& options) {
  return observe(memory, options).fault;
}

std::vector<Outcome> judge_step(std::span<const BackendMemory> memories, const JudgeOptions& options) {
  std::vector<Observation> observations;
  std::vector<Result> results;
  for (const BackendMemory& memory : memories) {
    if (!observations.empty() && observations.back().fault.verdict >= Verdict::wrong) memory.host().reset();
    observations.push_back(observe(memory, options));
    if (observations.back().finished) results.emplace_back(observations.back().results.front());
  }
  const CaseMemory& host = memories.front().host();
  const BoundCall given = host.call_on(host.given());
  std::vector<std::optional<Outcome>> passes(results.size());
  if (results.size() > 1 && given->op->custom == nullptr) {
    passes = pass_together(*given, results, options.reference_threads);
  }

  std::vector<Outcome> outcomes;
  auto next_pass = passes.begin();
  for (std::size_t i = 0; i < memories.size(); ++i) {
    const auto& [fault, finished, outputs] = observations[i];
    Outcome& outcome = outcomes.emplace_back(fault);
    if (!finished) continue;
    const std::optional<Outcome>& pass = *next_pass++;
    outcome = pass.value_or(Outcome{.informative = false});
    for (std::size_t output = 0; !pass && output < outputs.size(); ++output) {
      absorb(outcome, compare(*given, outputs[output], rules_for(memories[i].backend()),
                              options.reference_threads, output));
    }
    if (fault.verdict == Verdict::pass) continue;
    outcome.verdict = fault.verdict;
    outcome.detail = fault.detail + (outcome.detail.empty() ? "" : "\n") + outcome.detail;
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
  const auto has_failed = [](const Outcome& outcome) { return outcome.verdict >= Verdict::wrong; };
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
