// The subcommands. main.cpp fills in their arguments.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stridecheck/conformance/run/results.hpp"
#include "stridecheck/core/backend.hpp"

namespace stridecheck::cli {

enum class Exit : std::uint8_t { passed = 0, kernel_failed = 1, wrong_use = 2, inconclusive = 3 };

struct Arguments {
  std::vector<std::string> backends;
  std::vector<std::string> ops;
  std::vector<std::string> dtypes;
  std::vector<std::string> case_files;
  std::string json;
  int threads = 1;
  int timeout_seconds = 60;
  bool strict = false;

  // check
  std::uint64_t seed = 1;
  std::optional<Index> count;
  std::string time;
  std::string shard;
  int jobs = 1;

  // replay
  std::string line;

  // bench
  int rounds = 7;
  bool sweeps = false;

  // report
  std::vector<std::string> results;
  std::string out;

  conformance::Selection selection() const;
  /// The named backends, each once, or else `defaults`.
  std::vector<Backend> load_backends(const std::vector<std::string>& defaults) const;
};

/// Turns what each backend did into an exit status.
class Verdicts {
 public:
  explicit Verdicts(bool strict) : strict_(strict) {}

  void add(const conformance::Tally& tally) {
    failed_ |= tally.failures(strict_) > 0;
    unchecked_ |= tally.evidence() == 0;
  }
  Exit exit_status() const {
    if (failed_) return Exit::kernel_failed;
    return unchecked_ ? Exit::inconclusive : Exit::passed;
  }

 private:
  bool strict_;
  bool failed_ = false;
  bool unchecked_ = false;
};

Exit list(const Arguments& arguments);
Exit check(const Arguments& arguments);
Exit replay(const Arguments& arguments);
Exit bench(const Arguments& arguments);
Exit report(const Arguments& arguments);

std::vector<std::string> available_backends();

/// Its name, marked if its device is emulated.
std::string title_of(const Backend& backend);

}  // namespace stridecheck::cli
