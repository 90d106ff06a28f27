// A short strict check in one process and little address space, for scripts/check-aarch64. qemu-user 7 keeps
// a record of every page that is reserved, and the workers' wide guards exhaust its memory.
#include "stridecheck/conformance/generate/generator.hpp"
#include "stridecheck/conformance/judge/judge.hpp"
#include "stridecheck/perf/random_layouts.hpp"

namespace stridecheck::conformance {
namespace {

constexpr Index most_address_bytes = Index{64} << 20;

struct Counts {
  Index passed = 0;
  Index failed = 0;
  Index left_out = 0;
};

void check(std::span<const Backend> backends, const Case& steps, Counts& counts) {
  if (Placement(steps, Spacing::compact).bytes() > most_address_bytes) {
    ++counts.left_out;
    return;
  }
  CaseMemory host(steps, Spacing::compact);
  std::vector<BackendMemory> memories;
  for (const Backend& backend : backends) memories.emplace_back(backend, host);
  bool passed = true;
  for (std::size_t step = 0; step < steps.size(); ++step) {
    host.prepare(step);
    const std::vector<Outcome> outcomes = judge_step(memories, {.threads = 2});
    for (std::size_t i = 0; i < outcomes.size(); ++i) {
      if (outcomes[i].verdict == Verdict::pass) continue;
      fmt::print("{} on {}: {}\n  {}\n", name_of(outcomes[i].verdict), backends[i].name(), to_line(steps),
                 outcomes[i].detail);
      passed = false;
    }
  }
  ++(passed ? counts.passed : counts.failed);
}

int check_all(Index count, const std::vector<Backend>& backends) {
  Counts counts;
  for (const Op& op : op_table) {
    for (const DType dtype : all_dtypes) {
      if (!op.takes(dtype)) continue;
      const Generator generator(op, dtype, 1);
      for (Index i = 0; i < count; ++i) check(backends, generator.at(i).steps, counts);
    }
  }
  const perf::Workload workload = perf::random_layouts(static_cast<int>(4 * count), 1, 100'000);
  for (const CaseLine& line : workload.cases) check(backends, line.steps, counts);
  fmt::print("{} cases passed, {} failed, and {} were left out for spanning more than {} MiB\n",
             counts.passed, counts.failed, counts.left_out, most_address_bytes >> 20);
  return counts.failed == 0 && counts.passed > 0 ? 0 : 1;
}

}  // namespace
}  // namespace stridecheck::conformance

int main(int argc, char** argv) {
  try {
    if (argc < 3) stridecheck::refuse("give the cases for each op and dtype, and then the backends");
    return stridecheck::conformance::check_all(std::stoi(argv[1]), {argv + 2, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
