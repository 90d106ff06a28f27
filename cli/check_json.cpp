#include "stridecheck/cli/check_json.hpp"

#include <nlohmann/json.hpp>

#include "stridecheck/conformance/judge/compare.hpp"

namespace stridecheck::cli {
namespace {

using Json = nlohmann::ordered_json;

Json with_tally(Json entry, const conformance::Tally& tally) {
  Json& counts = entry["counts"];
  for (std::size_t i = 0; i < tally.verdicts.size(); ++i) {
    counts[conformance::verdict_names[i]] = tally.verdicts[i];
  }
  counts["uninformative"] = tally.uninformative;
  entry["bound_used"] = tally.bound_used;
  return entry;
}

Json backend_json(const Backend& backend, const conformance::Results& results, int threads) {
  Json entry = with_tally({{"name", backend.name()},
                           {"description", backend.description()},
                           {"emulated", backend.declares(SC_EMULATED)}},
                          results.total());
  for (const char* list : {"declares", "ops", "classes", "findings"}) entry[list] = Json::array();
  for (const conformance::Relaxation& relaxation : conformance::relaxations) {
    if (backend.declares(relaxation.flag)) entry["declares"].push_back(relaxation.name);
  }
  for (const auto& [key, tally] : results.by_op()) {
    entry["ops"].push_back(with_tally({{"op", name_of(key.first)}, {"dtype", name_of(key.second)}}, tally));
  }
  for (const auto& [purpose, tally] : results.by_purpose()) {
    entry["classes"].push_back(with_tally({{"class", purpose}}, tally));
  }
  for (const conformance::Finding& finding : results.findings()) {
    entry["findings"].push_back(
        {{"case", finding.job.line},
         {"class", finding.job.purpose},
         {"verdict", name_of(finding.outcome.verdict)},
         {"detail", finding.outcome.detail},
         {"replay", conformance::replay_command({backend.name(), threads}, finding.job.line)}});
  }
  entry["unsupported_reasons"] = results.unsupported_reasons();
  return entry;
}

}  // namespace

std::string check_json(const Arguments& arguments, std::span<const Backend> backends,
                       std::span<const conformance::Results> results) {
  Json document{{"format", "stridecheck-check"}, {"format_version", 1},          {"seed", arguments.seed},
                {"strict", arguments.strict},    {"threads", arguments.threads}, {"backends", Json::array()}};
  for (std::size_t i = 0; i < backends.size(); ++i) {
    document["backends"].push_back(backend_json(backends[i], results[i], arguments.threads));
  }
  return document.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace stridecheck::cli
