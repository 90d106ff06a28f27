// Turns a run's failures into a few causes, each with a small case and the properties that matter.
#pragma once

#include "stridecheck/conformance/run/check.hpp"

namespace stridecheck::conformance {

struct Cause {
  Finding first;                          ///< As the run met it.
  std::string line;                       ///< Shrunk.
  Outcome outcome;                        ///< Of the shrunk case.
  std::vector<std::string> passes = {};   ///< Each completes "passes ...".
  std::string caveat = {};                ///< Why it is not shrunk, if it is not.
  std::vector<std::string> members = {};  ///< The lines of the run's failures that it explains.
  bool known = false;

  /// Equal for one fault, whichever dtype shows it.
  std::string signature() const;
  /// For describe().
  std::vector<std::string> notes() const;
};

struct Explanation {
  std::vector<Cause> causes;
  std::vector<CaseLine> now_passing;  ///< Known failures that no longer fail.

  Index known_failures() const;
};

struct ExplainOptions {
  WorkerOptions worker = {};
  int jobs = 1;
  bool strict = false;
  /// Cases that are known to fail. A failure of the same op and dtype with the same cause is known too.
  std::vector<CaseLine> known = {};
  /// Otherwise it spends a few seconds at most on each op and dtype.
  bool thorough = false;
  /// The known cases each stand for all that their remedies cure, whatever else sets those apart.
  bool known_by_remedy = false;
};

/// After an interruption, what is left is returned as it was found.
Explanation explain(const Profile& backend, const CaseSource& source, const Results& results,
                    const ExplainOptions& options);

}  // namespace stridecheck::conformance
