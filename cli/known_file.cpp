#include "stridecheck/cli/known_file.hpp"

#include <charconv>

#include "stridecheck/conformance/judge/feasibility.hpp"

namespace stridecheck::cli {
namespace {

constexpr std::string_view error_label = "; relative error ";
constexpr std::string_view share_label = "; failing share ";
/// A larger error is garbage, which can differ from run to run.
constexpr double largest_steady_error = 0.5;

/// Of the files that had one case for all the faults that a remedy cures.
constexpr std::string_view earlier_heading = "Each stands for all failures of its cause.";

/// Or 0.
double number_after(std::string_view label, const std::string& comment) {
  double number = 0;
  if (const std::size_t at = comment.find(label); at != std::string::npos) {
    std::from_chars(comment.data() + at + label.size(), comment.data() + comment.size(), number);
  }
  return number;
}

/// Only these have the same mixture of cases on every seed.
bool is_default_run(const Arguments& arguments) {
  return arguments.case_files.empty() && !arguments.count && arguments.time.empty() &&
         arguments.shard.empty();
}

}  // namespace

conformance::KnownFailures read_known_file(const Arguments& arguments) {
  conformance::KnownFailures known;
  if (arguments.known.empty()) return known;
  const conformance::Selection selection = arguments.selection();
  for (CaseLine& line : read_case_file(arguments.known)) {
    known.by_remedy |= arguments.write_known.empty() && line.above.find(earlier_heading) != std::string::npos;
    if (!selection.includes(*line.steps.back().op, line.steps.back().dtype)) continue;
    conformance::require_feasible(line);
    const double error = number_after(error_label, line.comment);
    const double share = is_default_run(arguments) ? number_after(share_label, line.comment) : 0;
    known.entries.push_back({std::move(line), error, share});
  }
  return known;
}

std::string known_file_text(const Arguments& arguments, std::span<const CheckedBackend> backends) {
  std::string text = "# Known failures, for stridecheck check --known. Each excuses its own fault.\n";
  for (const CheckedBackend& backend : backends) {
    for (const conformance::Cause& cause : backend.explanation.causes) {
      text += fmt::format("{}  # {}", cause.line, name_of(cause.outcome.verdict));
      if (const double error = cause.outcome.relative_error; error > 0 && error < largest_steady_error) {
        text += fmt::format("{}{:.3g}", error_label, error);
      }
      const auto tally = backend.results.by_op().find({cause.first.job.op, cause.first.job.dtype});
      if (is_default_run(arguments) && tally != backend.results.by_op().end()) {
        text += fmt::format("{}{:.3f}", share_label, tally->second.failing_share(arguments.strict));
      }
      for (const std::string& remedy : cause.passes) text += "; passes " + remedy;
      text += '\n';
    }
  }
  return text;
}

}  // namespace stridecheck::cli
