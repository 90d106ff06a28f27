#include "stridecheck/core/host_backend.hpp"
#include "stridecheck/core/validate.hpp"
#include "stridecheck/impl/peers/eigen/tensors.hpp"

namespace stridecheck::eigen {
namespace {

void cat(const Call& call, const Context& context) {
  const int axis = from_front(call.attributes.axis, call.out.rank());
  Index position = 0;
  for (const View& input : call.inputs) {
    copy(plan::nest_of(std::array{slice(call.out, axis, position, input.shape[axis]), input}), context);
    position += input.shape[axis];
  }
}

bool only_moves(const Op& op) {
  return op.id == OpId::copy || op.id == OpId::permute || op.id == OpId::tile || op.id == OpId::cat;
}

class EigenBackend : public HostBackend {
 public:
  explicit EigenBackend(std::string_view variant) {
    if (variant == "core" || variant == "tensor") {
      module_ = variant == "core" ? Module::core : Module::tensor;
    } else if (!variant.empty()) {
      refuse("no variant '{}'; it has: core tensor", variant);
    }
  }

  std::string description() const override {
    return fmt::format("Eigen {}.{}.{}, -O3 -march=native, {}", EIGEN_WORLD_VERSION, EIGEN_MAJOR_VERSION,
                       EIGEN_MINOR_VERSION, Eigen::SimdInstructionSetsInUse());
  }

  std::vector<std::string> variants() const override { return {"core", "tensor"}; }

  bool supports(const Op& op, DType dtype) const override {
    if (!is_of_abi_2(op)) return false;
    if (only_moves(op)) return true;
    if (!dtypes::floats.has(dtype)) return false;
    if (accumulates(op)) {
      // In a half type, a product would accumulate in it, and softmax would round its powers to it.
      const bool needs_full_width = op.family() == Family::product || op.id == OpId::softmax;
      return !(needs_full_width && is_half(dtype));
    }
    if (op.family() == Family::binary || op.outer) return true;
    return (op.family() == Family::unary || op.family() == Family::scalar) && !is_half(dtype);
  }

  void run(const Call& call, int threads) override {
    validate(call);
    if (call.out.count() == 0) return;
    if (!pool_ || pool_->NumThreads() != threads) pool_.emplace(threads);
    const Eigen::ThreadPoolDevice device(&*pool_, threads);
    const Context context{threads, device, module_};
    if (call.op->id == OpId::cat) {
      cat(call, context);
    } else if (only_moves(*call.op)) {
      copy(plan::nest_of(call), context);
    } else if (call.op->family() == Family::product) {
      product(call, context);
    } else if (accumulates(*call.op)) {
      (call.op->id == OpId::group_norm ? group_norm : rows)(call, context);
    } else if (is_half(call.dtype())) {
      half_arithmetic(call, context);
    } else {
      float_arithmetic(call, context);
    }
  }

 private:
  Module module_ = Module::faster;
  std::optional<Eigen::ThreadPool> pool_;
};

}  // namespace
}  // namespace stridecheck::eigen

const ScBackend* stridecheck_backend(const char* variant, ScMessage* why) {
  return stridecheck::export_backend<stridecheck::eigen::EigenBackend>(variant, why);
}
