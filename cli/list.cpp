#include "stridecheck/cli/commands.hpp"
#include "stridecheck/conformance/judge/compare.hpp"

namespace stridecheck::cli {
namespace {

using conformance::Profile;

std::string signature_text(const Op& op) {
  std::string text = reads_out(op, default_attributes(op)) || op.signature->inputs.empty() ? " out" : "";
  for (const InputSpec& input : op.signature->inputs) {
    text += fmt::format(" {}{}", input.name,
                        input.arity == Arity::optional ? "?" : (input.arity == Arity::many ? "..." : ""));
  }
  for (const AttributeSpec& spec : op.signature->attributes) {
    text +=
        fmt::format(" {}={}", spec.name, spec.required ? "" : attribute_text(default_attributes(op), spec));
  }
  return text;
}

std::string support_text(const Profile& backend, const Op& op) {
  std::string text;
  bool all = true;
  for (const DType dtype : all_dtypes) {
    if (backend.domain(op, dtype) != nullptr) {
      text += fmt::format("{}{}", text.empty() ? "" : ",", name_of(dtype));
    }
    all = all && (backend.domain(op, dtype) != nullptr) == op.takes(dtype);
  }
  if (all) return op.dtypes == Takes::floats ? "floats" : "all";
  return text.empty() ? "-" : text;
}

void print_backend(const Profile& backend) {
  fmt::print("{}: {}\n", backend.title(), backend.description);
  std::string variants;
  for (const std::string& variant : backend.variants) variants += ' ' + variant;
  if (!variants.empty()) fmt::print("  variants:{}\n", variants);
  for (const conformance::Relaxation& relaxation : conformance::relaxations) {
    if (backend.declares(relaxation.flag)) fmt::print("  declares {}\n", relaxation.name);
  }
  for (const Op* op : all_ops()) {
    std::map<std::string, std::string> dtypes_by_conditions;
    for (const DType dtype : all_dtypes) {
      const conformance::Domain* domain = backend.domain(*op, dtype);
      if (domain != nullptr && !domain->text().empty()) {
        dtypes_by_conditions[domain->text()] += fmt::format(" {}", name_of(dtype));
      }
    }
    // A built-in peer's conditions follow from its functions' signatures, and would fill a page.
    if (backend.spec.is_built_in()) continue;
    for (const auto& [text, dtypes] : dtypes_by_conditions) {
      fmt::print("  {}{} accepts {}\n", op->name, dtypes, text);
    }
  }
}

}  // namespace

Exit list(const Arguments& arguments) {
  std::vector<std::string> defaults = built_in_backends();
  defaults.insert(defaults.end(), conformance::python_peers.begin(), conformance::python_peers.end());
  std::vector<Profile> backends;
  std::string unavailable;
  for (const conformance::BackendSpec& spec : arguments.specs(defaults)) {
    try {
      backends.push_back(conformance::probe(spec));
    } catch (const InputError& error) {
      if (!arguments.backends.empty()) throw;
      const std::string_view reason = error.what();
      unavailable += fmt::format("not available: {}\n", reason.substr(0, reason.find('\n')));
    }
  }
  std::vector<std::vector<std::string>> rows{{"op", " operands and attributes"}};
  for (const Profile& backend : backends) rows.back().push_back(backend.name());
  for (const Op* op : all_ops()) {
    rows.push_back({std::string(op->name), signature_text(*op)});
    for (const Profile& backend : backends) rows.back().push_back(support_text(backend, *op));
  }
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i + 1 < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size() + 2);
  }
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) fmt::print("{:{}}", row[i], widths[i]);
    fmt::print("\n");
  }
  fmt::print(
      "\nall: f16 bf16 f32 f64 i8 i16 i32 i64. floats: the first four. An attribute shows its default, if it "
      "has one.\n\n");
  for (const Profile& backend : backends) print_backend(backend);
  fmt::print("{}", unavailable);
  return Exit::passed;
}

}  // namespace stridecheck::cli
