// Each mutant is a variant of this backend.
#include "stridecheck/conformance/mutants/mutants.hpp"
#include "stridecheck/core/host_backend.hpp"

namespace stridecheck::mutants {
namespace {

Mutant mutant_named(std::string_view name) {
  for (const Mutant& mutant : all_mutants()) {
    if (mutant.name == name) return mutant;
  }
  refuse("no mutant '{}'; give one of conformance/mutants/ after a colon", name);
}

class MutantBackend : public HostBackend {
 public:
  explicit MutantBackend(std::string_view variant) : mutant_(mutant_named(variant)) {}

  std::string description() const override {
    return fmt::format("a planted fault of the class '{}'", name_of(mutant_.fault));
  }

  std::vector<std::string> variants() const override {
    std::vector<std::string> names;
    for (const Mutant& mutant : all_mutants()) names.emplace_back(mutant.name);
    return names;
  }

  bool supports(const Op& op, DType dtype) const override {
    return op.id == mutant_.op && dtype == mutant_.dtype;
  }

  bool supports_mixed_typings() const override { return !op_of(mutant_.op).signature->has_plain_typing; }

  void run(const Call& call, int /*threads*/) override {
    Tampered tampered(call);
    mutant_.run(tampered);
  }

 private:
  Mutant mutant_;
};

}  // namespace
}  // namespace stridecheck::mutants

const ScBackend* stridecheck_backend(const char* variant, ScMessage* why) {
  return stridecheck::export_backend<stridecheck::mutants::MutantBackend>(variant, why);
}
