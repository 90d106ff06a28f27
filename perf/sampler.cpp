#include "stridecheck/perf/sampler.hpp"

#include <malloc.h>

#include <filesystem>
#include <fstream>
#include <thread>

namespace stridecheck::perf {
namespace {

class Collector : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override { run = runs.front(); }

  Run run;
};

enum class Clock : std::uint8_t { wall, given };

Run run_once(FunctionRef<void(benchmark::State&)> body, Index iterations, Clock clock = Clock::wall) {
  auto* sample = benchmark::RegisterBenchmark("sample", body)->Iterations(iterations)->Repetitions(1);
  (clock == Clock::wall ? sample->UseRealTime() : sample->UseManualTime())->MeasureProcessCPUTime();
  Collector collector;
  benchmark::RunSpecifiedBenchmarks(&collector, "sample");
  benchmark::ClearRegisteredBenchmarks();
  return collector.run;
}

int running_threads() {
  int running = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string status;
    std::getline(std::ifstream(task.path() / "stat"), status);
    const std::size_t name_end = status.rfind(") ");
    if (name_end != std::string::npos && status[name_end + 2] == 'R') ++running;
  }
  return running;
}

}  // namespace

Run take_sample(FunctionRef<void()> work, FunctionRef<void()> finish, Index iterations) {
  const auto body = [&](benchmark::State& state) {
    while (state.KeepRunningBatch(iterations)) {
      for (Index i = 0; i < iterations; ++i) work();
      finish();
    }
  };
  return run_once(body, iterations);
}

Run take_device_sample(FunctionRef<double()> timed_call, Index iterations) {
  const auto body = [&](benchmark::State& state) {
    // An empty call can take less than the clock's tick, and ratios divide by it.
    while (state.KeepRunning()) state.SetIterationTime(std::max(timed_call(), 1e-9));
  };
  return run_once(body, iterations, Clock::given);
}

Run failed_sample(const std::string& reason) {
  return run_once([&](benchmark::State& state) { state.SkipWithError(reason.c_str()); }, 1);
}

void prepare_process_for_timing() {
  // A framework that allocates its result would otherwise spend most of its time on page faults.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
  // These pools spin for a tenth of a second or more, which every sample would have to wait out. About
  // 5 ms, as in libgomp, still keeps them awake from one call of a sample to the next.
  setenv("KMP_BLOCKTIME", "5", 0);
  setenv("OPENBLAS_THREAD_TIMEOUT", "24", 0);
}

void wait_for_idle_threads() {
  // A pool that is set to spin for ever must not hang the run.
  for (int waited_ms = 0; waited_ms < 500 && running_threads() > 1; ++waited_ms) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace stridecheck::perf
