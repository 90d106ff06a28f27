// One test for each backend and op. STRIDECHECK_SEED and STRIDECHECK_COUNT act as --seed and --count.
#include <gtest/gtest.h>

#include "stridecheck/conformance/run/check.hpp"
#include "support.hpp"

namespace stridecheck::conformance {
namespace {

struct Subject {
  std::string backend;
  int threads;
  bool ours;
};

/// A peer's own arithmetic has faults on extreme values, which vary with its version and the CPU.
/// docs/evidence.md shows some. They are printed, and say nothing of our adapter.
bool is_known_peer_fault(const Subject& subject, const Finding& finding) {
  const Step step = parse_case(finding.job.line).steps.back();
  const bool extreme = step.data == Data::special || step.data == Data::range || step.data == Data::every;
  const bool computes = is_elementwise(*step.op) && step.op->flops > 0;
  return !subject.ours && finding.outcome.verdict == Verdict::wrong && computes && extreme;
}

class Conformance : public testing::Test {
 public:
  Conformance(Subject subject, const Op& op) : subject_(std::move(subject)), op_(op) {}

  void TestBody() override {
    const auto seed = static_cast<std::uint64_t>(number_from_environment("STRIDECHECK_SEED").value_or(1));
    const CaseSource source = (subject_.backend == "cpu" ? CaseSource::generated : CaseSource::brief)(
        {{&op_}}, seed, number_from_environment("STRIDECHECK_COUNT"));
    Index shown = 0;
    const auto report = [&](const Finding& finding) {
      if (!is_failure(finding.outcome.verdict, subject_.ours)) return;
      const std::string text =
          describe({subject_.backend, subject_.threads}, finding.job.line, finding.outcome);
      if (is_known_peer_fault(subject_, finding)) {
        fmt::print("{}", text);
      } else if (++shown <= 10) {
        ADD_FAILURE() << text;
      }
    };
    const Results results =
        check(Backend(subject_.backend), source, {.worker = {subject_.threads}, .found = report});
    EXPECT_GT(results.total().count(Verdict::pass), 0);
    if (subject_.ours) {
      EXPECT_EQ(results.total().count(Verdict::unsupported), 0);
    }
  }

 private:
  Subject subject_;
  const Op& op_;
};

/// Each instruction set runs as shipped on one thread, and with tiny tiles on three, so that small
/// cases reach every path of the threaded engine.
std::vector<Subject> subjects() {
  std::vector<Subject> all;
  for (const std::string& name : built_in_backends()) {
    if (!why_unavailable(name).empty()) continue;
    const Backend backend(name);
    const bool ours = backend.declares(SC_CANONICAL);
    all.push_back({name, 2, ours});
    for (const std::string& variant : backend.variants()) {
      all.push_back({fmt::format("{}:{}", name, variant), variant.ends_with("_tiny") ? 3 : 1, ours});
    }
  }
  return all;
}

class Skipped : public testing::Test {
 public:
  explicit Skipped(std::string reason) : reason_(std::move(reason)) {}
  void TestBody() override { GTEST_SKIP() << reason_; }

 private:
  std::string reason_;
};

void register_tests() {
  for (const std::string& name : built_in_backends()) {
    const std::string reason = why_unavailable(name);
    if (reason.empty()) continue;
    // ctest shows a skipped test's name, but not its output.
    const char* test = reason.find("no usable GPU") != std::string::npos ? "every_op_but_there_is_no_gpu"
                                                                         : "every_op_but_it_is_not_installed";
    testing::RegisterTest(name.c_str(), test, nullptr, nullptr, __FILE__, __LINE__,
                          [reason]() -> testing::Test* { return new Skipped(reason); });
  }
  for (const Subject& subject : subjects()) {
    std::string suite = fmt::format("{}_{}t", subject.backend, subject.threads);
    std::ranges::replace(suite, ':', '_');
    std::ranges::replace(suite, '-', '_');
    const Backend backend(subject.backend);
    for (const Op& op : op_table) {
      if (!subject.ours &&
          std::ranges::none_of(all_dtypes, [&](DType dtype) { return backend.supports(op, dtype); })) {
        continue;
      }
      testing::RegisterTest(suite.c_str(), std::string(op.name).c_str(), nullptr, nullptr, __FILE__, __LINE__,
                            [subject, &op]() -> testing::Test* { return new Conformance(subject, op); });
    }
  }
}

}  // namespace
}  // namespace stridecheck::conformance

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  stridecheck::conformance::register_tests();
  return RUN_ALL_TESTS();
}
