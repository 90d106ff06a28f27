// Calls a backend, and looks at what it did to memory.
#pragma once

#include "stridecheck/conformance/judge/backend_memory.hpp"
#include "stridecheck/conformance/judge/compare.hpp"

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

/// All that can be said without the reference.
struct Observation {
  Outcome fault;
  bool finished = false;
  Outputs results = {};
  bool lacks_optional_outputs = false;
  bool in_time = true;  ///< As BackendMemory::run returns it.
};

/// Of the step that the memory is prepared for, unless the backend is not to be asked for that.
Observation observe(const BackendMemory& memory, const JudgeOptions& options);

/// Of exactly one call. Unless there is a fault, the working copy is then as it was.
Observation observe_once(const BackendMemory& memory, const JudgeOptions& options, Order order);

/// For the running call of a backend to say that an autotuner has run its kernel several times. Where that
/// spoils an operand that is updated in place, the values of the next call are judged.
void note_tuning();

/// For the running call of an adapter to say that the function behind it has no optional outputs.
void note_lack_of_optional_outputs();

/// Why the call's overlap is more than the backend is asked for, or nothing.
std::string overlap_objection(const Backend& backend, const Call& call);

Outcome outcome_of(const BackendError& error);

}  // namespace stridecheck::conformance
