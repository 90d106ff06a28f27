#include <hwy/highway.h>

#include "stridecheck/core/host_backend.hpp"
#include "stridecheck/impl/cpu/cpu.hpp"

namespace stridecheck::cpu {
namespace {

constexpr std::string_view tiny_suffix = "_tiny";

/// A variant fixes the instruction set. With "_tiny" it also uses Tuning::tiny().
class CpuBackend : public HostBackend {
 public:
  explicit CpuBackend(std::string_view variant) {
    if (variant.empty()) return;
    std::string known;
    for (const InstructionSet set : available_instruction_sets()) {
      const std::string name(name_of(set));
      known += fmt::format(" {0} {0}{1}", name, tiny_suffix);
      if (variant != name && variant != name + std::string(tiny_suffix)) continue;
      options_.instruction_set = set;
      if (variant != name) options_.tuning = Tuning::tiny();
      return;
    }
    refuse("no variant '{}' on this CPU; it has:{}", variant, known);
  }

  std::string description() const override {
    return fmt::format("stridecheck's tuned kernels, {}, Highway {}.{}.{}", name_of(options_.instruction_set),
                       HWY_MAJOR, HWY_MINOR, HWY_PATCH);
  }

  std::uint32_t flags() const override { return SC_ANY_OVERLAP | SC_CANONICAL; }

  std::vector<std::string> variants() const override {
    std::vector<std::string> names;
    for (const InstructionSet set : available_instruction_sets()) {
      names.emplace_back(name_of(set));
      names.push_back(fmt::format("{}{}", name_of(set), tiny_suffix));
    }
    return names;
  }

  bool supports(const Op& /*op*/, DType /*dtype*/) const override { return true; }

  bool supports_mixed_typings() const override { return true; }

  void run(const Call& call, int threads) override {
    Options options = options_;
    options.threads = threads;
    std::string plans;
    if (prints_plans_) options.plans = &plans;
    cpu::run(call, options);
    if (prints_plans_) std::fputs(plans.c_str(), stderr);
  }

 private:
  Options options_;
  bool prints_plans_ = std::getenv("STRIDECHECK_PRINT_PLANS") != nullptr;
};

}  // namespace
}  // namespace stridecheck::cpu

const ScBackend* stridecheck_backend(const char* variant, ScMessage* why) {
  return stridecheck::export_backend<stridecheck::cpu::CpuBackend>(variant, why);
}
