#include "stridecheck/cli/commands.hpp"

namespace stridecheck::cli {
namespace {

std::string lower_case(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

}  // namespace

conformance::Selection Arguments::selection() const {
  conformance::Selection chosen;
  for (const std::string& name : ops) chosen.ops.push_back(&op_named(lower_case(name)));
  for (const std::string& name : dtypes) chosen.dtypes.push_back(dtype_named(lower_case(name)));
  for (const Op* op : chosen.ops) {
    if (std::ranges::none_of(all_dtypes, [&](DType dtype) { return chosen.includes(*op, dtype); })) {
      refuse("{} takes only f16, bf16, f32 and f64, and --dtype gives none of them", op->name);
    }
  }
  return chosen;
}

std::vector<Backend> Arguments::load_backends(const std::vector<std::string>& defaults) const {
  std::vector<Backend> loaded;
  for (const std::string& name : backends.empty() ? defaults : backends) {
    if (std::ranges::find(loaded, name, &Backend::name) == loaded.end()) loaded.emplace_back(name);
  }
  return loaded;
}

std::vector<std::string> available_backends() {
  std::vector<std::string> names = built_in_backends();
  std::erase_if(names, [](const std::string& name) { return !why_unavailable(name).empty(); });
  return names;
}

std::string title_of(const Backend& backend) {
  return backend.name() + (backend.declares(SC_EMULATED) ? " (emulated)" : "");
}

}  // namespace stridecheck::cli
