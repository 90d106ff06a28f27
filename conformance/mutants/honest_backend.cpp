// Each honest method is a variant of this backend. Only a serial one may come out wrong, and only
// where its result is useless.
#include "stridecheck/conformance/mutants/plain_kernels.hpp"
#include "stridecheck/core/host_backend.hpp"

namespace stridecheck::mutants {
namespace {

struct Named {
  std::string_view name;
  Method method;
};

constexpr std::array methods{
    Named{"sequential", {Order::sequential}},
    Named{"sequential_fma_running", {Order::sequential, true, true}},
    Named{"reversed_running", {Order::reversed, false, true}},
    Named{"pairwise", {Order::pairwise}},
    Named{"lanes_fma", {Order::lanes, true}},
};

class HonestBackend : public HostBackend {
 public:
  explicit HonestBackend(std::string_view variant) {
    const auto* found =
        std::ranges::find(methods, variant.empty() ? methods.front().name : variant, &Named::name);
    if (found == methods.end()) refuse("no variant '{}'", variant);
    method_ = found->method;
  }

  std::string description() const override { return "plain loops in the compute type"; }

  std::vector<std::string> variants() const override {
    std::vector<std::string> names;
    for (const Named& named : methods) names.emplace_back(named.name);
    return names;
  }

  bool supports(const Op& op, DType dtype) const override { return accumulates(op) && is_float(dtype); }
  void run(const Call& call, int /*threads*/) override { run_plainly(call, method_); }

 private:
  Method method_;
};

}  // namespace
}  // namespace stridecheck::mutants

const ScBackend* stridecheck_backend(const char* variant, ScMessage* why) {
  return stridecheck::export_backend<stridecheck::mutants::HonestBackend>(variant, why);
}
