#include "stridecheck/cli/commands.hpp"
#include "stridecheck/conformance/judge/case_memory.hpp"
#include "stridecheck/conformance/judge/feasibility.hpp"
#include "stridecheck/conformance/run/results.hpp"
#include "stridecheck/conformance/run/worker.hpp"

namespace stridecheck::cli {
namespace {

void print_digests(const Case& steps) {
  conformance::CaseMemory memory(steps, conformance::Spacing::compact);
  for (std::size_t step = 0; step < steps.size(); ++step) {
    memory.prepare(step);
    fmt::print("data digest {:016x}\n", memory.digest());
  }
}

}  // namespace

Exit replay(const Arguments& arguments) {
  const CaseLine line = parse_case(arguments.line);
  conformance::require_feasible(line);
  const std::vector<Backend> backends = arguments.load_backends({"cpu"});
  print_digests(line.steps);
  Verdicts verdicts(arguments.strict);
  for (const Backend& backend : backends) {
    conformance::Worker worker(backend, {arguments.threads, arguments.timeout_seconds});
    const conformance::Outcome outcome = worker.judge(line.text);
    if (backends.size() > 1 || backend.declares(SC_EMULATED)) fmt::print("{}: ", title_of(backend));
    fmt::print("{}", describe({backend.name(), arguments.threads}, line.text, outcome));
    conformance::Tally tally;
    tally.add(outcome);
    if (tally.uninformative > 0) {
      fmt::print("  but an output of zeros would pass too, so this is no evidence\n");
    }
    verdicts.add(tally);
  }
  return verdicts.exit_status();
}

}  // namespace stridecheck::cli
