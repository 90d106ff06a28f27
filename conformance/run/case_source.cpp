#include "stridecheck/conformance/run/case_source.hpp"

#include "stridecheck/conformance/judge/feasibility.hpp"
#include "stridecheck/conformance/judge/outcome.hpp"
#include "stridecheck/core/work.hpp"

namespace stridecheck::conformance {
namespace {

void note_contents(Job& job, const Case& steps) {
  const Step& last = steps.back();
  job.layouts = layout_classes(steps);
  job.is_empty = element_operations(*BoundCall(last)) == 0;
  for (const AttributeSpec& spec : last.op->signature->attributes) {
    if (!spec.required && !is_default(last, spec)) job.varied.push_back(spec.name);
  }
  for (const InputSpec& spec : last.op->signature->inputs) {
    if (std::ranges::count(last.inputs, spec.name, &Operand::name) > 0) job.varied.push_back(spec.name);
  }
}

}  // namespace

bool Selection::includes(const Op& op, DType dtype) const {
  return op.takes(dtype) && (ops.empty() || std::ranges::find(ops, &op) != ops.end()) &&
         (dtypes.empty() || std::ranges::find(dtypes, dtype) != dtypes.end()) &&
         (claimed_by == nullptr || claimed_by->domain(op, dtype) != nullptr);
}

void CaseSource::add_lines(const std::vector<CaseLine>& lines, const Selection& selection,
                           std::string_view purpose) {
  for (const CaseLine& line : lines) {
    const Step& last = line.steps.back();
    if (!selection.includes(*last.op, last.dtype)) continue;
    peak_bytes_ = std::max(peak_bytes_, require_feasible(line));
    note_contents(listed_.emplace_back(Job{line.text, last.op, last.dtype, purpose}), line.steps);
  }
}

CaseSource CaseSource::from_lines(const std::vector<CaseLine>& lines, const Selection& selection) {
  CaseSource source;
  source.add_lines(lines, selection, "file");
  return source;
}

CaseSource CaseSource::generated(const Selection& selection, std::uint64_t seed, std::optional<Index> count) {
  CaseSource source;
  for (const std::filesystem::path& file : case_files_in(module_directory() / "regressions")) {
    source.add_lines(read_case_file(file), selection, "regression");
  }
  source.count_ = count;
  for (const Op* op : all_ops()) {
    for (const DType dtype : all_dtypes) {
      if (!selection.includes(*op, dtype)) continue;
      const Generator& generator = source.generators_.emplace_back(*op, dtype, seed);
      source.turns_ = std::max(source.turns_, count.value_or(generator.round_size()));
    }
  }
  return source;
}

std::optional<Job> CaseSource::at(Index number, const Profile& backend) const {
  if (number < std::ssize(listed_)) {
    Job job = listed_[number];
    const Case steps = parse_case(job.line).steps;
    job.objection = backend.objection_to(steps);
    job.left_out = job.purpose != "file" && !job.objection.empty() && backend.claims(steps);
    return job;
  }
  number -= std::ssize(listed_);
  const Generator& generator = generators_[number % std::ssize(generators_)];
  const Index turn = number / std::ssize(generators_);
  if (turn >= count_.value_or(generator.round_size())) return std::nullopt;
  Job job{"", &generator.op(), generator.dtype(), name_of(generator.fault_at(turn)), std::string(lacks_op)};
  const Domain* domain = backend.domain(*job.op, job.dtype);
  if (domain == nullptr) return job;
  const Generated generated = generator.at(turn, domain);
  job.left_out = generated.left_out_by != nullptr;
  job.objection = job.left_out ? "it accepts only " + generated.left_out_by->text : "";
  note_contents(job, generated.steps);
  if (!job.left_out) job.line = to_line(generated.steps);
  return job;
}

}  // namespace stridecheck::conformance
