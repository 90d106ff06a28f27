#include "stridecheck/api/api.h"

#include <dlfcn.h>

#include "stridecheck/api/direct_call.hpp"
#include "stridecheck/cli/commands.hpp"
#include "stridecheck/conformance/judge/feasibility.hpp"
#include "stridecheck/conformance/judge/judge.hpp"
#include "stridecheck/conformance/run/serve.hpp"
#include "stridecheck/core/host_backend.hpp"
#include "stridecheck/core/validate.hpp"
#include "stridecheck/formats/op_json.hpp"
#include "stridecheck/worker/responder.hpp"

using namespace stridecheck;

int sc_main(int count, const char* const* words) { return cli::main({words, words + count}); }

int sc_serve(int count, const char* const* words) {
  // They are there if run-python has preloaded them.
  const conformance::HeapWatch heap{reinterpret_cast<void (*)()>(dlsym(RTLD_DEFAULT, "sc_begin_heap_watch")),
                                    reinterpret_cast<long (*)()>(dlsym(RTLD_DEFAULT, "sc_end_heap_watch"))};
  return worker::run({words, words + count}, heap);
}

void sc_extend_deadline() { conformance::extend_deadline(); }

void sc_note_tuning() { conformance::note_tuning(); }

void sc_note_lack_of_optional_outputs() { conformance::note_lack_of_optional_outputs(); }

void sc_restore_built_in_ops() { restore_built_in_ops(); }

void sc_set_python_loader(ScPythonLoader loader) {
  conformance::python_loader() = [loader](const conformance::BackendSpec& spec) {
    const std::vector<std::string> arguments = spec.to_arguments();
    std::vector<const char*> words;
    for (const std::string& word : arguments) words.push_back(word.c_str());
    ScMessage why{};
    const ScBackend* backend = nullptr;
    if (loader(static_cast<int>(words.size()), words.data(), &backend, &why) != SC_OK)
      refuse_backend(spec.label(), text_of(why));
    return backend;
  };
}

ScStatus sc_define_op(const char* definition, const char* file, ScOracle oracle, ScPreparer preparer,
                      ScMessage* why) {
  const auto tell = [](const Call& call, const auto& function) {
    const EncodedCall encoded(call, call.typing(), {kDLCPU, 0}, 1, nullptr);
    ScMessage reason{};
    const ScStatus status = function(&encoded.abi(), &reason);
    if (status != SC_OK && status != SC_UNSUPPORTED)
      refuse("{}: its reference {}", call.op->name, text_of(reason));
    return std::string(text_of(reason));
  };
  Oracle functions;
  functions.answer = [=](const Question& question, Answers& answers) {
    answers.note = tell(question.call, [&](const ScCall* call, ScMessage* reason) {
      return oracle(call, question.output, question.result.data(), question.flags, answers.values.data(),
                    answers.tight_errors.data(), answers.sound_errors.data(), reason);
    });
  };
  if (preparer != nullptr) {
    functions.prepare = [=](const Call& given, Data data, std::uint64_t seed) {
      const std::string name(data_names[static_cast<std::size_t>(data)]);
      return tell(given, [&](const ScCall* call, ScMessage* reason) {
        return preparer(call, name.c_str(), seed, reason);
      });
    };
  }
  return status_of(why, [&] { define_op(definition, functions, file); });
}

const char* sc_tables() {
  static const std::string tables = formats::tables_json();
  return tables.c_str();
}

ScStatus sc_describe_op(const char* definition, const char** json, ScMessage* why) {
  thread_local std::string kept;
  return status_of(why, [&] {
    kept = formats::op_json(Definition(definition).op);
    *json = kept.c_str();
  });
}

ScStatus sc_shorten_line(const char* line, const char** text, ScMessage* why) {
  thread_local std::string kept;
  return status_of(why, [&] {
    kept = to_line(parse_case(line).steps);
    *text = kept.c_str();
  });
}

ScStatus sc_infer(const ScCall* call, size_t output, DLTensor* result, ScMessage* why) {
  return status_of(why, [&] {
    const DecodedCall decoded(*call);
    const Dims shape = infer_shape(*decoded, output);
    result->ndim = shape.size();
    std::ranges::copy(shape, result->shape);
    const Call& given = *decoded;
    const Typing typing =
        given.op->takes(given.typing()) ? given.typing() : given.op->usual_typing(given.dtype());
    result->dtype =
        to_dlpack(operand_dtype(given.spec(given.inputs.size() + output), typing, given.attributes));
  });
}

ScStatus sc_call(const char* backend, const ScCall* call, ScMessage* why) {
  return status_of(why, [&] { api::call_directly(backend, *call); });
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
