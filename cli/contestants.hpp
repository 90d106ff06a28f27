// The backends of a benchmark. Pairing their samples needs them in one process, so an outside one
// must first get each case right in a worker.
#pragma once

#include "stridecheck/cli/commands.hpp"

namespace stridecheck::cli {

class Contestants {
 public:
  /// It may start the command again inside Python.
  explicit Contestants(const Arguments& arguments);

  const std::vector<Backend>& backends() const { return backends_; }
  const conformance::Profile& profile(std::size_t i) const { return profiles_[i]; }
  /// Named by --peer, or there by default. Its faults do not fail the run.
  bool is_peer(std::size_t i) const { return i >= under_test_; }

  /// For each backend, the outcome that keeps it from being timed on this case, if there is one.
  std::vector<std::optional<conformance::Outcome>> screen(const CaseLine& line) const;

 private:
  void add(const conformance::BackendSpec& spec);
  void add_defaults(const Arguments& arguments);

  conformance::WorkerOptions options_;
  std::vector<Backend> backends_;
  std::vector<conformance::Profile> profiles_;
  std::size_t under_test_ = 1;
};

}  // namespace stridecheck::cli
