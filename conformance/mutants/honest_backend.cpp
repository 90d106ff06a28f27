// Each honest method is a variant of this backend. Only a serial one may come out wrong, and only
// where its result is useless.
#include "stridecheck/conformance/mutants/flash_attention.hpp"
#include "stridecheck/conformance/mutants/plain_kernels.hpp"
#include "stridecheck/core/host_backend.hpp"

namespace stridecheck::mutants {
namespace {

struct Named {
  std::string_view name;
  Method method;
  Flash flash;
};

constexpr std::array methods{
    Named{"sequential", {Order::sequential}, {}},
    Named{"sequential_fma_running", {Order::sequential, true, true}, {.block = 128, .in_base_2 = true}},
    Named{"reversed_running", {Order::reversed, false, true}, {.block = 16, .splits = 40}},
    Named{"pairwise", {Order::pairwise}, {.block = 32, .in_base_2 = true, .splits = 4}},
    Named{"lanes_fma", {Order::lanes, true}, {.splits = 8, .rounds_steps = true}},
};

class HonestBackend : public HostBackend {
 public:
  explicit HonestBackend(std::string_view variant) {
    const auto* found =
        std::ranges::find(methods, variant.empty() ? methods.front().name : variant, &Named::name);
    if (found == methods.end()) refuse("no variant '{}'", variant);
    chosen_ = *found;
  }

  std::string description() const override { return "plain loops in the compute type"; }

  std::vector<std::string> variants() const override {
    std::vector<std::string> names;
    for (const Named& named : methods) names.emplace_back(named.name);
    return names;
  }

  bool supports(const Op& op, DType dtype) const override {
    return (has_plain_kernel(op) || op.id == OpId::attention) && is_float(dtype);
  }
  void run(const Call& call, int /*threads*/) override {
    call.op->id == OpId::attention ? run_flash(call, chosen_.flash) : run_plainly(call, chosen_.method);
  }

 private:
  Named chosen_;
};

}  // namespace
}  // namespace stridecheck::mutants

const ScBackend* stridecheck_backend(const char* variant, ScMessage* why) {
  return stridecheck::export_backend<stridecheck::mutants::HonestBackend>(variant, why);
}
