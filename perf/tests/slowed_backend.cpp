// The CPU kernels, with the op that the variant names a tenth slower. scripts/measure-gate plants this.
#include <chrono>

#include "stridecheck/core/host_backend.hpp"
#include "stridecheck/impl/cpu/cpu.hpp"

namespace stridecheck {
namespace {

class Slowed : public HostBackend {
 public:
  explicit Slowed(std::string_view op) : slow_(op.empty() ? nullptr : &op_of(built_in_op_named(op))) {}

  std::string description() const override { return "the CPU kernels, with one of them slowed"; }
  bool supports(const Op& /*op*/, DType /*dtype*/) const override { return true; }

  void run(const Call& call, int threads) override {
    using Clock = std::chrono::steady_clock;
    const auto start = Clock::now();
    cpu::run(call, {.threads = threads});
    if (call.op != slow_) return;
    const auto end = start + (Clock::now() - start) * 11 / 10;
    while (Clock::now() < end) {
    }
  }

 private:
  const Op* slow_;
};

}  // namespace
}  // namespace stridecheck

const ScBackend* stridecheck_backend(const char* variant, ScMessage* why) {
  return stridecheck::export_backend<stridecheck::Slowed>(variant, why);
}
