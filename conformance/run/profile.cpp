#include "stridecheck/conformance/run/profile.hpp"

#include <nlohmann/json.hpp>

#include "stridecheck/conformance/judge/outcome.hpp"
#include "stridecheck/core/op_registry.hpp"

namespace stridecheck::conformance {

std::string Profile::json_of(const Backend& backend) {
  const Device* device = backend.device().get();
  nlohmann::json all{{"description", backend.description()},
                     {"flags", backend.flags()},
                     {"on_device", device != nullptr},
                     {"is_exclusive", device != nullptr && device->traits().is_exclusive},
                     {"variants", backend.variants()},
                     {"definitions", nlohmann::json::array()},
                     {"claims", nlohmann::json::array()}};
  for (const Op* op : all_ops()) {
    if (op->definition != nullptr)
      all["definitions"].push_back({{"text", op->definition->text}, {"file", op->definition->file}});
  }
  for (const auto& [key, conditions] : backend.claims()) {
    const auto& [op, typing] = key;
    if (find_known_op(op->name) != op) continue;
    all["claims"].push_back(
        {{"op", op->name}, {"first", typing.first}, {"second", typing.second}, {"accepts", conditions}});
  }
  return all.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

Profile::Profile(BackendSpec backend, const std::string& json) : spec(std::move(backend)) {
  const nlohmann::json all = nlohmann::json::parse(json);
  all.at("description").get_to(description);
  all.at("flags").get_to(flags);
  all.at("on_device").get_to(on_device);
  all.at("is_exclusive").get_to(is_exclusive);
  all.at("variants").get_to(variants);
  for (const nlohmann::json& definition : all.at("definitions")) {
    define_op(definition.at("text").get<std::string>(), {}, definition.at("file"));
  }
  for (const nlohmann::json& claim : all.at("claims")) {
    const Op& op = op_named(claim.at("op").get<std::string>());
    const bool meant = spec.accepts_for.empty() || std::ranges::count(spec.accepts_for, op.name) > 0;
    try {
      Domain domain(op, joined_conditions(claim.at("accepts"), meant ? spec.accepts : ""));
      domain.runs_in_place = declares(SC_ANY_OVERLAP | SC_IN_PLACE);
      domains_[{&op, {claim.at("first"), claim.at("second")}}] = std::make_shared<Domain>(std::move(domain));
    } catch (const InputError& error) {
      refuse_backend(spec.label(), error.what());
    }
  }
}

const Domain* Profile::domain(const Op& op, Typing typing) const {
  const auto found = domains_.find({&op, typing});
  return found == domains_.end() ? nullptr : found->second.get();
}

std::vector<Typing> Profile::typings(const Op& op, DType first) const {
  std::vector<Typing> all = op.typings();
  std::erase_if(all, [&](Typing typing) { return typing.first != first || domain(op, typing) == nullptr; });
  return all;
}

std::optional<Typing> Profile::typing_for(const Step& step) const {
  const auto found = find_claim(domains_, *step.op, step.dtype, step.second_dtype());
  return found == domains_.end() ? std::nullopt : std::optional(found->first.second);
}

bool Profile::claims(const Case& steps) const {
  return std::ranges::all_of(steps, [&](const Step& step) { return typing_for(step).has_value(); });
}

std::string Profile::objection_to(const Case& steps) const {
  for (const Step& step : steps) {
    const std::optional<Typing> typing = typing_for(step);
    if (!typing) return std::string(lacks_op);
    if (const Condition* broken = domain(*step.op, *typing)->broken_by({step})) return broken->objection();
  }
  return "";
}

}  // namespace stridecheck::conformance
