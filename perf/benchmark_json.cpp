#include "stridecheck/perf/benchmark_json.hpp"

#include <sstream>

#include "stridecheck/perf/workloads.hpp"

namespace stridecheck::perf {
namespace {

Run median_run(const Timing& timing) {
  Run run = timing.samples.front();
  std::vector<double> cpu_seconds;
  for (const Run& sample : timing.samples) {
    cpu_seconds.push_back(sample.cpu_accumulated_time / static_cast<double>(sample.iterations));
  }
  run.run_type = Run::RT_Aggregate;
  run.aggregate_name = "median";
  run.iterations = std::ssize(timing.samples);
  run.real_accumulated_time = timing.seconds * static_cast<double>(run.iterations);
  run.cpu_accumulated_time = median(cpu_seconds) * static_cast<double>(run.iterations);
  return run;
}

}  // namespace

BenchmarkJson::BenchmarkJson(const std::map<std::string, std::string>& context) {
  for (const auto& [key, value] : context) benchmark::AddCustomContext(key, value);
}

void BenchmarkJson::add(const std::string& workload, const CaseLine& line, const Measurement& measurement,
                        std::optional<int> swept_threads) {
  const std::string name =
      swept_threads ? fmt::format("{}/threads:{}", line.text, *swept_threads) : line.text;
  const std::size_t first = runs_.size();
  for (const Timing& timing : measurement.backends) add_runs(workload, name, measurement, timing);
  for (const Timing* limit : {&measurement.limit, &measurement.peak}) {
    if (!limit->samples.empty()) add_runs(workload, name, measurement, *limit);
  }
  if (const std::optional<Index> calls = calls_of(line)) {
    for (Run& run : std::span(runs_).subspan(first)) run.counters["calls"] = static_cast<double>(*calls);
  }
}

void BenchmarkJson::add_runs(const std::string& workload, const std::string& name,
                             const Measurement& measurement, const Timing& timing) {
  std::vector<Run> runs = timing.samples;
  if (runs.empty()) {
    runs.push_back(
        failed_sample(fmt::format("{}: {}", name_of(timing.outcome.verdict), timing.outcome.detail)));
  } else {
    runs.push_back(median_run(timing));
  }
  for (std::size_t i = 0; i < runs.size(); ++i) {
    Run& run = runs[i];
    run.run_name = {};
    run.run_name.function_name = fmt::format("{}/{}", timing.name, name);
    run.family_index = families_;
    run.repetitions = std::max<std::int64_t>(std::ssize(timing.samples), 1);
    run.repetition_index = static_cast<std::int64_t>(i);
    run.report_label = workload;
    run.counters["bytes"] = measurement.bytes;
    run.counters["flops"] = measurement.flops;
    if (!timing.samples.empty()) run.counters["bytes_per_second"] = measurement.bytes / seconds_per_call(run);
    if (timing.ratio_to_best_peer) run.counters["ratio_to_best_peer"] = *timing.ratio_to_best_peer;
    if (timing.share_of_limit) run.counters["share_of_limit"] = *timing.share_of_limit;
    if (timing.share_of_peak) run.counters["share_of_fma_peak"] = *timing.share_of_peak;
  }
  ++families_;
  runs_.insert(runs_.end(), runs.begin(), runs.end());
}

std::string BenchmarkJson::text() const {
  std::ostringstream text;
  benchmark::JSONReporter reporter;
  reporter.SetOutputStream(&text);
  benchmark::BenchmarkReporter::Context::executable_name = "stridecheck";
  reporter.ReportContext({});
  reporter.ReportRuns(runs_);
  reporter.Finalize();
  return text.str();
}

}  // namespace stridecheck::perf
