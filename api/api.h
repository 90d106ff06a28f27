/* What the Python package and the command call in libstridecheck. It is not a public interface: the
 * package and the library are always of one build. */
#ifndef STRIDECHECK_API_H
#define STRIDECHECK_API_H

#include "stridecheck/core/plugin.h"

#pragma GCC visibility push(default)
#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-*): this is C. */

/* The command, and a worker. Each returns its exit status. */
int sc_main(int count, const char* const* words);
int sc_serve(int count, const char* const* words);
void sc_extend_deadline(void);
void sc_note_tuning(void);
void sc_note_lack_of_optional_outputs(void);

/* `words` are BackendSpec::to_arguments. It defines the imported ops, and sets `backend` if that is in
 * Python. */
typedef ScStatus (*ScPythonLoader)(int count, const char* const* words, const ScBackend** backend,
                                   ScMessage* why);
void sc_set_python_loader(ScPythonLoader loader);

/* Fills three arrays, each with an entry for every element of one output. `result` may be null. With SC_OK,
 * `why` may hold a note. */
typedef ScStatus (*ScOracle)(const ScCall* call, size_t output, const void* result, uint32_t flags,
                             double* values, double* tight_errors, double* sound_errors, ScMessage* why);
/* SC_UNSUPPORTED says that the call has no meaning. */
typedef ScStatus (*ScPreparer)(const ScCall* call, const char* data, uint64_t seed, ScMessage* why);
/* `preparer` may be null. */
ScStatus sc_define_op(const char* definition, const char* file, ScOracle oracle, ScPreparer preparer,
                      ScMessage* why);

/* Withdraws the definitions that have taken the names of built-in ops. */
void sc_restore_built_in_ops(void);

/* Each gives JSON, which lasts until this thread's next call. The second defines nothing. */
const char* sc_tables(void);
ScStatus sc_describe_op(const char* definition, const char** json, ScMessage* why);

/* The shortest spelling of a valid case line, which lasts as long. */
ScStatus sc_shorten_line(const char* line, const char** text, ScMessage* why);

/* Sets the rank, shape and dtype of an output that the call has in name only. `shape` has room for 8. */
ScStatus sc_infer(const ScCall* call, size_t output, DLTensor* result, ScMessage* why);
/* Runs a call. For host tensors it returns when the result is there. */
ScStatus sc_call(const char* backend, const ScCall* call, ScMessage* why);

/* Judges a case in this process. The text lasts until this thread's next call. */
ScStatus sc_replay(const char* backend, const char* line, const char* dump, int64_t allowed_ulp,
                   const char** text, ScMessage* why);

/* NOLINTEND(modernize-*) */

#ifdef __cplusplus
}
#endif
#pragma GCC visibility pop

#endif /* STRIDECHECK_API_H */
