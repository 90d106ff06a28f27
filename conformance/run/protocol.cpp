#include "stridecheck/conformance/run/protocol.hpp"

#include <nlohmann/json.hpp>

namespace stridecheck::conformance {

std::string Request::encoded() const {
  return nlohmann::json{
             {"kind", kind}, {"line", line}, {"file", file}, {"core", core}, {"pace", pace_seconds}}
             .dump() +
         '\n';
}

Request Request::decoded(const std::string& text) {
  const nlohmann::json all = nlohmann::json::parse(text);
  return {all.at("kind"), all.at("line"), all.at("file"), all.at("core"), all.at("pace")};
}

// Words, since a path need not be UTF-8.
std::vector<std::string> WorkerArguments::words() const {
  std::vector<std::string> all{times ? "time" : "judge", std::to_string(threads), dump};
  std::ranges::move(backend.to_arguments(), std::back_inserter(all));
  return all;
}

std::optional<WorkerArguments> WorkerArguments::from_words(std::span<const std::string> words) {
  if (words.size() < 4 || (words[0] != "time" && words[0] != "judge")) return std::nullopt;
  return WorkerArguments{BackendSpec::from_arguments(words.subspan(3)), std::stoi(words[1]), words[2],
                         words[0] == "time"};
}

}  // namespace stridecheck::conformance
