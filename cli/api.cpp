#include "stridecheck/cli/api.h"

#include "stridecheck/cli/commands.hpp"
#include "stridecheck/cli/direct_call.hpp"
#include "stridecheck/conformance/judge/feasibility.hpp"
#include "stridecheck/conformance/judge/judge.hpp"
#include "stridecheck/conformance/run/serve.hpp"
#include "stridecheck/core/custom_op.hpp"
#include "stridecheck/core/host_backend.hpp"
#include "stridecheck/core/validate.hpp"

using namespace stridecheck;

namespace {

std::string json_of(const Op& op) {
  std::string inputs;
  for (const InputSpec& input : op.signature->inputs) {
    inputs += fmt::format(R"({}"{}": "{}")", inputs.empty() ? "" : ", ", input.name,
                          std::array{"one", "optional", "many"}[static_cast<int>(input.arity)]);
  }
  std::string attributes;
  for (const AttributeSpec& spec : op.signature->attributes) {
    attributes +=
        fmt::format(R"({}"{}": {})", attributes.empty() ? "" : ", ", spec.name,
                    spec.required ? "null" : '"' + attribute_text(default_attributes(op), spec) + '"');
  }
  return fmt::format(
      R"("{}": {{"inputs": {{{}}}, "attributes": {{{}}}, "floats_only": {}, "reads_out": {}, "out_gives_shape": {}}})",
      op.name, inputs, attributes, op.dtypes == Takes::floats, reads_out(op, {}),
      op.signature->broadcasts_to_out);
}

}  // namespace

int sc_main(int count, const char* const* words) { return cli::main({words, words + count}); }

int sc_serve(int count, const char* const* words) { return cli::serve({words, words + count}); }

void sc_extend_deadline() { conformance::extend_deadline(); }

void sc_note_tuning() { conformance::note_tuning(); }

void sc_set_python_loader(ScPythonLoader loader) {
  conformance::python_loader() = [loader](const conformance::BackendSpec& spec) -> const ScBackend& {
    std::vector<const char*> words{spec.name.c_str()};
    for (const std::string& word : spec.options) words.push_back(word.c_str());
    ScMessage why{};
    const ScBackend* backend = loader(static_cast<int>(words.size()), words.data(), &why);
    if (backend == nullptr) {
      refuse("backend {}: {}", spec.is_callers() ? "in Python" : spec.name, text_of(why));
    }
    return *backend;
  };
}

ScStatus sc_define_op(const char* definition, ScOracle oracle, ScMessage* why) {
  const auto ask = [oracle](const Call& call, std::size_t output, Answers& answers) {
    const EncodedCall encoded(call, {kDLCPU, 0}, 1, nullptr);
    ScMessage reason{};
    const ScStatus status = oracle(&encoded.abi(), output, answers.values.data(), answers.tight_errors.data(),
                                   answers.sound_errors.data(), &reason);
    if (status != SC_OK) refuse("{}: its reference {}", call.op->name, text_of(reason));
  };
  return status_of(why, [&] { define_op(definition, ask); });
}

const char* sc_op_table() {
  static const std::string table = [] {
    std::string text;
    for (const Op& op : op_table) text += (text.empty() ? "{" : ", ") + json_of(op);
    return text + '}';
  }();
  return table.c_str();
}

ScStatus sc_infer(const ScCall* call, DLTensor* result, ScMessage* why) {
  return status_of(why, [&] {
    const DecodedCall decoded(*call);
    const Dims shape = infer_shape(*decoded);
    result->ndim = shape.size();
    std::ranges::copy(shape, result->shape);
    result->dtype = to_dlpack(result_dtype(*(*decoded).op, (*decoded).dtype(), (*decoded).attributes));
  });
}

ScStatus sc_call(const char* backend, const ScCall* call, ScMessage* why) {
  return status_of(why, [&] { cli::call_directly(backend, *call); });
}

ScStatus sc_replay(const char* backend, const char* line, const char* dump, int64_t allowed_ulp,
                   const char** text, ScMessage* why) {
  thread_local std::string kept;
  return status_of(why, [&] {
    conformance::BackendSpec spec(backend);
    spec.allowed_ulp = allowed_ulp;
    const Backend loaded = conformance::load_ready_backend(spec);
    const CaseLine parsed = parse_case(line);
    conformance::require_feasible(parsed);
    const int threads = usable_cores();
    kept = describe({backend, threads}, parsed.text,
                    cli::judge_here(loaded, loaded, parsed, {threads, 0, dump}));
    *text = kept.c_str();
  });
}
