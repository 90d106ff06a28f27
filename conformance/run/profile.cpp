#include "stridecheck/conformance/run/profile.hpp"

#include "stridecheck/conformance/judge/outcome.hpp"
#include "stridecheck/core/custom_op.hpp"

namespace stridecheck::conformance {

// The description, flags, device and number of variants; the variants; then for each supported op and
// dtype its name or definition, the dtype and the conditions.
std::vector<std::string> Profile::fields_of(const Backend& backend) {
  const std::vector<std::string> names = backend.variants();
  const Device* device = backend.device().get();
  const char* memory = device == nullptr ? "host" : device->traits().is_exclusive ? "exclusive" : "device";
  std::vector<std::string> fields{backend.description(), std::to_string(backend.flags()), memory,
                                  std::to_string(names.size())};
  fields.insert(fields.end(), names.begin(), names.end());
  for (const Op* op : all_ops()) {
    for (const DType dtype : all_dtypes) {
      if (!backend.supports(*op, dtype)) continue;
      fields.insert(fields.end(), {op->custom != nullptr ? op->custom->definition : std::string(op->name),
                                   std::string(name_of(dtype)), backend.accepts(*op, dtype)});
    }
  }
  return fields;
}

Profile::Profile(BackendSpec backend, const std::vector<std::string>& fields)
    : spec(std::move(backend)),
      description(fields.at(0)),
      flags(static_cast<std::uint32_t>(std::stoul(fields.at(1)))),
      on_device(fields.at(2) != "host"),
      is_exclusive(fields.at(2) == "exclusive") {
  std::size_t next = 4;
  while (variants.size() < std::stoul(fields.at(3))) variants.push_back(fields.at(next++));
  for (; next < fields.size(); next += 3) {
    const Op* named = find_op(fields[next]);
    if (named == nullptr) named = &define_op(fields[next]);
    const Op& op = *named;
    const std::string& own = fields.at(next + 2);
    const bool meant = spec.accepts_for.empty() || std::ranges::count(spec.accepts_for, op.name) > 0;
    const std::string more = meant ? spec.accepts : "";
    try {
      domains_[{&op, dtype_named(fields[next + 1])}] = std::make_shared<Domain>(
          op, fmt::format("{}{}{}", own, own.empty() || more.empty() ? "" : ", ", more));
    } catch (const InputError& error) {
      refuse("backend {}: {}", name(), error.what());
    }
  }
}

const Domain* Profile::domain(const Op& op, DType dtype) const {
  const auto found = domains_.find({&op, dtype});
  return found == domains_.end() ? nullptr : found->second.get();
}

bool Profile::claims(const Case& steps) const {
  return std::ranges::all_of(steps,
                             [&](const Step& step) { return domain(*step.op, step.dtype) != nullptr; });
}

std::string Profile::objection_to(const Case& steps) const {
  for (const Step& step : steps) {
    const Domain* accepted = domain(*step.op, step.dtype);
    if (accepted == nullptr) return std::string(lacks_op);
    if (const Condition* broken = accepted->broken_by({step})) return "it accepts only " + broken->text;
  }
  return "";
}

}  // namespace stridecheck::conformance
