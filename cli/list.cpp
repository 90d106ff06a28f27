#include "stridecheck/cli/commands.hpp"
#include "stridecheck/conformance/judge/compare.hpp"

namespace stridecheck::cli {
namespace {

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

std::string support_text(const Backend& backend, const Op& op) {
  std::string text;
  bool all = true;
  for (const DType dtype : all_dtypes) {
    if (backend.supports(op, dtype)) text += fmt::format("{}{}", text.empty() ? "" : ",", name_of(dtype));
    all = all && backend.supports(op, dtype) == op.takes(dtype);
  }
  if (all) return op.dtypes == Takes::floats ? "floats" : "all";
  return text.empty() ? "-" : text;
}

void print_backend(const Backend& backend) {
  fmt::print("{}: {}\n", title_of(backend), backend.description());
  std::string variants;
  for (const std::string& variant : backend.variants()) variants += ' ' + variant;
  if (!variants.empty()) fmt::print("  variants:{}\n", variants);
  for (const conformance::Relaxation& relaxation : conformance::relaxations) {
    if (backend.declares(relaxation.flag)) fmt::print("  declares {}\n", relaxation.name);
  }
}

}  // namespace

Exit list(const Arguments& arguments) {
  const std::vector<Backend> backends = arguments.load_backends(available_backends());
  std::vector<std::vector<std::string>> rows{{"op", " operands and attributes"}};
  for (const Backend& backend : backends) rows.back().push_back(backend.name());
  for (const Op& op : op_table) {
    rows.push_back({std::string(op.name), signature_text(op)});
    for (const Backend& backend : backends) rows.back().push_back(support_text(backend, op));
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
  for (const Backend& backend : backends) print_backend(backend);
  for (const std::string& name :
       arguments.backends.empty() ? built_in_backends() : std::vector<std::string>{}) {
    if (const std::string reason = why_unavailable(name); !reason.empty()) {
      fmt::print("not available: {}\n", reason);
    }
  }
  return Exit::passed;
}

}  // namespace stridecheck::cli
