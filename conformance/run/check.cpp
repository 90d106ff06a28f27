#include "stridecheck/conformance/run/check.hpp"

#include <atomic>
#include <future>
#include <mutex>

#include "stridecheck/conformance/judge/feasibility.hpp"

namespace stridecheck::conformance {

Results check(const Backend& backend, const CaseSource& source, const CheckOptions& options) {
  const auto start = std::chrono::steady_clock::now();
  const auto share_done = [&](Index number) {
    const double by_count = static_cast<double>(number) / static_cast<double>(source.end());
    return options.time ? std::max(by_count, (std::chrono::steady_clock::now() - start) / *options.time)
                        : by_count;
  };

  Results results;
  std::mutex mutex;
  std::atomic<Index> next = 0;
  const auto work = [&] {
    Worker worker(backend, options.worker);
    for (Index number = next++; number < source.end() && share_done(number) < 1; number = next++) {
      // By hash, since a stride could line up with the turns and give a shard only some ops.
      if (static_cast<Index>(hash(0, static_cast<std::uint64_t>(number)) >> 1) % options.shards !=
          options.shard) {
        continue;
      }
      const std::optional<Job> job = source.at(number);
      if (!job) continue;
      const Outcome outcome = backend.supports(*job->op, job->dtype)
                                  ? worker.judge(job->line)
                                  : Outcome{Verdict::unsupported, std::string(lacks_op)};
      const std::scoped_lock lock(mutex);
      results.add(number, *job, outcome);
      if (options.found && is_failure(outcome.verdict, true)) options.found({number, *job, outcome});
      if (options.progress) options.progress(share_done(number), results.total());
    }
  };

  std::vector<std::future<void>> workers;
  for (Index i = std::clamp<Index>(free_memory_bytes() / source.peak_bytes(), 1, options.jobs); i > 0; --i) {
    workers.push_back(std::async(std::launch::async, [&] {
      try {
        work();
      } catch (...) {
        next = source.end();
        throw;
      }
    }));
  }
  for (std::future<void>& worker : workers) worker.get();
  return results;
}

}  // namespace stridecheck::conformance
