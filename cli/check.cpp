#include "stridecheck/conformance/run/check.hpp"

#include <unistd.h>

#include <charconv>

#include "stridecheck/cli/check_json.hpp"
#include "stridecheck/cli/output_file.hpp"

namespace stridecheck::cli {
namespace {

using conformance::Results;
using conformance::Tally;
using conformance::Verdict;
using Clock = std::chrono::steady_clock;

constexpr int findings_shown_per_op = 2;

std::chrono::duration<double> parse_time(const std::string& text) {
  double amount = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), amount);
  const std::map<std::string_view, double> units{{"", 1}, {"s", 1}, {"m", 60}, {"h", 3600}};
  if (error != std::errc{} || !(amount > 0 && amount < 1e9) || !units.contains(end)) {
    refuse("--time is '{}', but must be like 30s, 10m or 2h", text);
  }
  return std::chrono::duration<double>(amount * units.at(end));
}

void parse_shard(const std::string& text, conformance::CheckOptions& options) {
  const char* last = text.data() + text.size();
  const auto [slash, error] = std::from_chars(text.data(), last, options.shard);
  const bool whole = error == std::errc{} && *slash == '/' && slash + 1 != last &&
                     std::from_chars(slash + 1, last, options.shards).ptr == last;
  if (!whole || options.shard < 0 || options.shard >= options.shards) {
    refuse("--shard is '{}', but must be I/N with I from 0 to N - 1", text);
  }
}

conformance::CaseSource source_of(const Arguments& arguments) {
  if (arguments.case_files.empty()) {
    const std::optional<Index> count = arguments.time.empty() ? arguments.count : Index{1} << 40;
    return conformance::CaseSource::generated(arguments.selection(), arguments.seed, count);
  }
  std::vector<CaseLine> lines;
  for (const std::string& file : arguments.case_files) {
    std::ranges::move(read_case_file(file), std::back_inserter(lines));
  }
  return conformance::CaseSource::from_lines(lines, arguments.selection());
}

std::string summary(const Tally& tally) {
  std::string text = fmt::format("{} pass", tally.count(Verdict::pass));
  for (std::size_t i = 1; i < tally.verdicts.size(); ++i) {
    const bool always = static_cast<Verdict>(i) == Verdict::unsupported;
    if (tally.verdicts[i] > 0 || always) {
      text += fmt::format(", {} {}", tally.verdicts[i], conformance::verdict_names[i]);
    }
  }
  if (tally.uninformative > 0) text += fmt::format(", {} uninformative", tally.uninformative);
  return text;
}

/// One line that rewrites itself on a terminal, and a line now and then in a log.
class Progress {
 public:
  explicit Progress(std::string title) : title_(std::move(title)) {}

  void show(double share, const Tally& tally) {
    if (Clock::now() - last_ < std::chrono::milliseconds(terminal_ ? 200 : 10'000)) return;
    last_ = Clock::now();
    fmt::print(stderr, "{}: {:.0f}% ({}){}", title_, 100 * share, summary(tally),
               terminal_ ? "\x1b[K\r" : "\n");
  }

  void clear() const {
    if (terminal_) fmt::print(stderr, "\x1b[K");
  }

 private:
  std::string title_;
  bool terminal_ = isatty(STDERR_FILENO) != 0;
  Clock::time_point last_ = Clock::now();
};

void print_results(const Backend& backend, const Results& results, const Arguments& arguments) {
  std::vector<conformance::Finding> findings = results.findings();
  std::ranges::stable_sort(findings, std::greater{},
                           [](const auto& finding) { return finding.outcome.verdict; });
  std::map<std::pair<const Op*, DType>, int> seen;
  Index hidden = results.total().failures(true);
  for (const conformance::Finding& finding : findings) {
    if (finding.job.purpose != "file" &&
        ++seen[{finding.job.op, finding.job.dtype}] > findings_shown_per_op) {
      continue;
    }
    fmt::print("{}", describe({backend.name(), arguments.threads}, finding.job.line, finding.outcome));
    --hidden;
  }
  if (hidden > 0) fmt::print("... and {} more of the same ops and dtypes\n", hidden);

  const Tally& total = results.total();
  const char* word = total.evidence() == 0 ? "NOTHING WAS CHECKED" : "ok";
  fmt::print("{}: {}: {}\n", title_of(backend), total.failures(arguments.strict) > 0 ? "FAILED" : word,
             summary(total));
  for (const auto& [reason, count] : results.unsupported_reasons()) {
    fmt::print("  {} unsupported: {}\n", count, reason);
  }
}

}  // namespace

Exit check(const Arguments& arguments) {
  const std::vector<Backend> backends = arguments.load_backends({"cpu"});
  conformance::CheckOptions options{.worker = {arguments.threads, arguments.timeout_seconds},
                                    .jobs = arguments.jobs};
  if (!arguments.time.empty()) options.time = parse_time(arguments.time) / backends.size();
  if (!arguments.shard.empty()) parse_shard(arguments.shard, options);
  const conformance::CaseSource source = source_of(arguments);
  const OutputFile json(arguments.json, arguments.case_files);

  std::vector<Results> all;
  Verdicts verdicts(arguments.strict);
  for (const Backend& backend : backends) {
    Progress progress(title_of(backend));
    options.progress = [&](double share, const Tally& tally) { progress.show(share, tally); };
    all.push_back(conformance::check(backend, source, options));
    progress.clear();
    print_results(backend, all.back(), arguments);
    verdicts.add(all.back().total());
  }
  json.write(check_json(arguments, backends, all));
  return verdicts.exit_status();
}

}  // namespace stridecheck::cli
