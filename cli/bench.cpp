#include <cmath>
#include <fstream>

#include "stridecheck/cli/commands.hpp"
#include "stridecheck/cli/contestants.hpp"
#include "stridecheck/cli/output_file.hpp"
#include "stridecheck/conformance/judge/feasibility.hpp"
#include "stridecheck/conformance/run/interruption.hpp"
#include "stridecheck/perf/benchmark_json.hpp"
#include "stridecheck/perf/workloads.hpp"

namespace stridecheck::cli {
namespace {

using perf::Timing;
using perf::Workload;

std::vector<Workload> workloads_of(const Arguments& arguments) {
  std::vector<Workload> workloads =
      arguments.case_files.empty() ? perf::built_in_workloads() : std::vector<Workload>{};
  for (const std::string& file : arguments.case_files) workloads.push_back(perf::read_workload(file));
  if (arguments.sweeps || arguments.case_files.empty()) {
    std::ranges::move(perf::size_sweeps(), std::back_inserter(workloads));
  }
  const conformance::Selection selection = arguments.selection();
  for (Workload& workload : workloads) {
    std::erase_if(workload.cases, [&](const CaseLine& line) {
      return !selection.includes(*line.steps[0].op, line.steps[0].dtype);
    });
    for (const CaseLine& line : workload.cases) conformance::require_feasible(line);
  }
  return workloads;
}

std::string time_text(double seconds) {
  if (seconds < 1e-6) return fmt::format("{:7.1f} ns", seconds * 1e9);
  return seconds < 1e-3 ? fmt::format("{:7.2f} us", seconds * 1e6) : fmt::format("{:7.2f} ms", seconds * 1e3);
}

void print_timing(const conformance::Profile& backend, int threads, const std::string& line,
                  const perf::Measurement& measurement, const Timing& timing) {
  if (is_failure(timing.outcome.verdict, false)) {
    fmt::print("{}", describe({backend.spec, threads}, line, timing.outcome));
    return;
  }
  if (timing.outcome.detail == conformance::lacks_op) return;
  std::string text = fmt::format("  {:12}", backend.title());
  if (timing.samples.empty()) {
    fmt::print("{} unsupported: {}\n", text, timing.outcome.detail);
    return;
  }
  text +=
      fmt::format(" {} {:7.1f} GB/s", time_text(timing.seconds), measurement.bytes / timing.seconds / 1e9);
  if (timing.share_of_limit) text += fmt::format("  {:4.0f}% of the limit", 100 * *timing.share_of_limit);
  if (timing.ratio_to_best_peer) text += fmt::format("  {:5.2f} x the best peer", *timing.ratio_to_best_peer);
  if (timing.share_of_peak) {
    text += fmt::format("  {:.1f} GFLOP/s, {:.0f}% of the FMA peak", measurement.flops / timing.seconds / 1e9,
                        100 * *timing.share_of_peak);
  }
  fmt::print("{}{}\n", text,
             timing.outcome.verdict == conformance::Verdict::imprecise ? "  (imprecise)" : "");
}

class Spread {
 public:
  void add(std::optional<double> value) {
    if (!value) return;
    log_sum_ += std::log(*value);
    least_ = std::min(least_, *value);
    ++count_;
  }

  void print(std::string_view workload, std::string_view backend, std::string_view what) const {
    if (count_ == 0) return;
    fmt::print("{}, {}, {}: geometric mean {:.2f}, least {:.2f}, over {} cases\n", workload, backend, what,
               std::exp(log_sum_ / count_), least_, count_);
  }

 private:
  double log_sum_ = 0;
  double least_ = INFINITY;
  int count_ = 0;
};

std::string cpu_model() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (line.starts_with("model name")) return line.substr(std::min(line.find(':') + 2, line.size()));
  }
  return "unknown";
}

std::map<std::string, std::string> context_of(const Arguments& arguments, std::span<const Backend> backends) {
  std::map<std::string, std::string> context{{"format", "stridecheck-bench"},
                                             {"format_version", "1"},
                                             {"threads", std::to_string(arguments.threads)},
                                             {"cpu_model", cpu_model()},
                                             {"compiler", STRIDECHECK_COMPILER}};
  for (const Backend& backend : backends) {
    context["backend " + backend.name()] =
        (backend.declares(SC_EMULATED) ? "emulated: " : "") + backend.description();
  }
  return context;
}

}  // namespace

Exit bench(const Arguments& arguments) {
  const Contestants contestants(arguments);
  const std::vector<Backend>& backends = contestants.backends();
  const std::vector<Workload> workloads = workloads_of(arguments);
  const OutputFile file(arguments.json, arguments.case_files);

  conformance::catch_interruptions();
  perf::BenchmarkJson json;
  std::vector<conformance::Tally> tallies(backends.size());
  std::size_t total = 0;
  std::size_t done = 0;
  for (const Workload& workload : workloads) total += workload.cases.size();
  for (const Workload& workload : workloads) {
    Spread ratios;
    Spread shares;
    for (const CaseLine& line : workload.cases) {
      if (conformance::interrupting_signal != 0) break;
      fmt::print("[{}/{}] {}\n", ++done, total, line.text);
      const perf::Measurement measurement = perf::measure(
          line.steps, backends,
          {.threads = arguments.threads, .rounds = arguments.rounds, .barred = contestants.screen(line)});
      json.add(workload.name, line.text, measurement);
      for (std::size_t i = 0; i < backends.size(); ++i) {
        print_timing(contestants.profile(i), arguments.threads, line.text, measurement,
                     measurement.backends[i]);
        tallies[i].add(measurement.backends[i].outcome);
      }
      ratios.add(measurement.backends.front().ratio_to_best_peer);
      shares.add(measurement.backends.front().share_of_limit);
    }
    ratios.print(workload.name, backends.front().name(), "ratio to the best peer");
    shares.print(workload.name, backends.front().name(), "share of the limit");
  }
  file.write(json.finish(context_of(arguments, backends)));

  // A peer that nobody named need not support anything.
  Verdicts verdicts(false);
  for (std::size_t i = 0; i < backends.size(); ++i) {
    if (i == 0 || !arguments.backends.empty() || tallies[i].evidence() > 0) verdicts.add(tallies[i]);
  }
  if (verdicts.exit_status() == Exit::inconclusive) {
    fmt::print("NOTHING WAS MEASURED on at least one backend\n");
  }
  return verdicts.exit_status();
}

}  // namespace stridecheck::cli
