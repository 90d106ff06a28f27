#include "stridecheck/worker/responder.hpp"

#include "stridecheck/core/case_line.hpp"
#include "stridecheck/perf/gate/timer.hpp"

namespace stridecheck::worker {
namespace {

using conformance::Answer;
using conformance::Request;

Answer respond(const Backend& backend, const conformance::JudgeOptions& options, const Request& request) {
  // Never destroyed, since it may not outlive the backend.
  static auto& timed = *new std::optional<perf::TimedCase>;
  if (request.kind == Request::Kind::judge) return {judge(backend, parse_case(request.line).steps, options)};
  Answer answer;
  try {
    if (request.kind == Request::Kind::load) {
      answer.outcome = timed.emplace(backend, request.file, request.line).start(options);
    } else if (!timed) {
      throw std::logic_error("no case is loaded");
    } else if (request.kind == Request::Kind::sample) {
      answer.seconds = timed->sample(options, request.core, request.pace_seconds);
    } else {
      answer.outcome = timed->verify(options);
    }
  } catch (const BackendError& error) {
    answer.outcome = conformance::outcome_of(error);
  }
  perf::wait_for_idle_threads();
  return answer;
}

}  // namespace

int run(const std::vector<std::string>& words, const conformance::HeapWatch& heap) {
  const auto arguments = conformance::WorkerArguments::from_words(words);
  if (!arguments) {
    std::fputs("stridecheck starts this program itself\n", stderr);
    return 2;
  }
  if (arguments->times) perf::prepare_process_for_timing();
  return conformance::serve(*arguments, arguments->times ? conformance::HeapWatch{} : heap, respond);
}

}  // namespace stridecheck::worker
