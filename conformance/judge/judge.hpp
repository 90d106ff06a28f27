// Runs a case on a backend, in this process, and gives the verdict.
#pragma once

#include "stridecheck/conformance/judge/backend_memory.hpp"
#include "stridecheck/conformance/judge/outcome.hpp"

namespace stridecheck::conformance {

/// Hears when control is with the backend, so that a crash or a hang can be laid at its door.
class Watcher {
 public:
  virtual ~Watcher() = default;
  virtual void entering(const BackendMemory& memory) = 0;
  virtual void left() = 0;
};

/// Tells a watcher, if there is one, of its own lifetime.
class Watch {
 public:
  Watch(Watcher* watcher, const BackendMemory& memory) : watcher_(watcher) {
    if (watcher_ != nullptr) watcher_->entering(memory);
  }
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch() {
    if (watcher_ != nullptr) watcher_->left();
  }

 private:
  Watcher* watcher_;
};

struct JudgeOptions {
  int threads = 1;  ///< For the backend.
  int reference_threads = 1;
  Watcher* watcher = nullptr;
  std::string dump = {};  ///< A folder for the tensors as .npy files.
};

/// The backends share the case's data and one run of the reference. Put host and device ones apart.
std::vector<Outcome> judge(std::span<const Backend> backends, const Case& steps, const JudgeOptions& options);

inline Outcome judge(const Backend& backend, const Case& steps, const JudgeOptions& options = {}) {
  return judge({&backend, 1}, steps, options).front();
}

/// Puts the step that their common host memory is prepared for to one backend or more.
std::vector<Outcome> judge_step(std::span<const BackendMemory> memories, const JudgeOptions& options);

/// As judge_step, but with no look at the values, so `pass` says only that the call went well.
Outcome rehearse(const BackendMemory& memory, const JudgeOptions& options);

/// For the running call of a backend to say that an autotuner has run its kernel several times. Where that
/// spoils an operand that is updated in place, the values of the next call are judged.
void note_tuning();

/// Why the call's overlap is more than the backend is asked for, or nothing.
std::string overlap_objection(const Backend& backend, const Call& call);

Outcome outcome_of(const BackendError& error);

}  // namespace stridecheck::conformance
