#include "stridecheck/cli/contestants.hpp"

#include "stridecheck/conformance/run/interruption.hpp"
#include "stridecheck/perf/sampler.hpp"

namespace stridecheck::cli {
namespace {

using conformance::BackendSpec;

bool can_load(const BackendSpec& spec) {
  try {
    conformance::probe(spec);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

Contestants::Contestants(const Arguments& arguments)
    : options_{arguments.threads, arguments.timeout_seconds} {
  perf::prepare_process_for_timing();
  const std::vector<BackendSpec> specs =
      arguments.peers.empty() ? arguments.specs({}) : arguments.specs({"cpu"});
  enter_python_for(specs, arguments);
  for (const BackendSpec& spec : specs) add(spec);
  if (specs.empty()) {
    add_defaults(arguments);
  } else {
    under_test_ = static_cast<std::size_t>(
        std::ranges::count_if(specs, [&](const BackendSpec& spec) { return !arguments.is_peer(spec.name); }));
  }
}

void Contestants::add(const BackendSpec& spec) {
  if (!spec.is_built_in()) conformance::probe(spec);
  backends_.push_back(conformance::load_backend(spec));
  profiles_.emplace_back(spec, conformance::Profile::fields_of(backends_.back()));
}

void Contestants::add_defaults(const Arguments& arguments) {
  if (!conformance::python_loader() && can_load("numpy")) {
    enter_python_for(std::array<BackendSpec, 1>{"numpy"}, arguments);
  }
  std::vector<std::string> names = built_in_backends();
  names.insert(names.end(), conformance::python_peers.begin(), conformance::python_peers.end());
  for (const BackendSpec& spec : arguments.specs(names)) {
    try {
      const Backend backend = conformance::load_backend(spec);
      if (!backend.declares(SC_UNTIMED) && !backend.has_device_memory()) add(spec);
    } catch (const InputError& error) {
      if (spec.is_python()) fmt::print("left out: {}\n", error.what());
    }
  }
}

std::vector<std::optional<conformance::Outcome>> Contestants::screen(const CaseLine& line) const {
  std::vector<std::optional<conformance::Outcome>> barred;
  for (const conformance::Profile& profile : profiles_) {
    conformance::Outcome outcome{conformance::Verdict::unsupported, profile.objection_to(line.steps)};
    try {
      if (outcome.detail.empty()) {
        outcome = profile.spec.is_built_in() ? conformance::Outcome{}
                                             : conformance::Worker(profile, options_).judge(line.text);
      }
    } catch (const conformance::Interrupted& interrupted) {
      outcome.detail = interrupted.what();
    }
    barred.push_back(outcome.verdict > conformance::Verdict::imprecise ? std::optional(outcome)
                                                                       : std::nullopt);
  }
  return barred;
}

}  // namespace stridecheck::cli
