#include "stridecheck/conformance/run/results.hpp"

#include <sched.h>

#include <numeric>

namespace stridecheck::conformance {
namespace {

std::string shell_word(const std::string& text) {
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:";
  if (text.find_first_not_of(plain) == std::string::npos) return text;
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

}  // namespace

Index Tally::failures(bool strict) const {
  Index total = 0;
  for (std::size_t i = 0; i < verdicts.size(); ++i) {
    total += is_failure(static_cast<Verdict>(i), strict) ? verdicts[i] : 0;
  }
  return total;
}

Index Tally::evidence() const {
  return std::reduce(verdicts.begin(), verdicts.end()) - count(Verdict::unsupported);
}

void Tally::add(const Outcome& outcome) {
  const bool proves_nothing = outcome.verdict == Verdict::pass && !outcome.informative;
  ++(proves_nothing ? uninformative : verdicts[static_cast<int>(outcome.verdict)]);
  bound_used = std::max(bound_used, outcome.bound_used);
}

void Results::add(Index number, const Job& job, const Outcome& outcome) {
  total_.add(outcome);
  by_op_[{job.op->id, job.dtype}].add(outcome);
  by_purpose_[job.purpose].add(outcome);
  if (outcome.verdict == Verdict::unsupported) ++unsupported_reasons_[outcome.detail];
  if (!is_failure(outcome.verdict, true)) return;
  // Keeping the lowest numbers makes the choice independent of which worker was quicker.
  auto& kept = findings_[{job.op->id, job.dtype, -static_cast<int>(outcome.verdict)}];
  kept.emplace(number, Finding{number, job, outcome});
  if (kept.size() > most_findings_kept) kept.erase(std::prev(kept.end()));
}

std::vector<Finding> Results::findings() const {
  std::vector<Finding> all;
  for (const auto& [key, kept] : findings_) {
    for (const auto& [number, finding] : kept) all.push_back(finding);
  }
  return all;
}

int usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

std::string replay_command(const Target& target, const std::string& line) {
  const std::string threads =
      target.threads == usable_cores() ? "" : fmt::format(" --threads {}", target.threads);
  return fmt::format("stridecheck replay --backend {}{} {}", shell_word(target.backend), threads,
                     shell_word(line));
}

std::string describe(const Target& target, const std::string& line, const Outcome& outcome) {
  std::string text;
  for (const char c : name_of(outcome.verdict)) text += static_cast<char>(c - 'a' + 'A');
  text += "  " + line + '\n';
  if (!outcome.detail.empty()) {
    text += "  ";
    for (const char c : outcome.detail) text += c == '\n' ? std::string("\n  ") : std::string(1, c);
    text += '\n';
  }
  if (is_failure(outcome.verdict, true)) text += "  " + replay_command(target, line) + '\n';
  return text;
}

}  // namespace stridecheck::conformance
