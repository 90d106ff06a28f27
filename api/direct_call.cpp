#include "stridecheck/api/direct_call.hpp"

#include <omp.h>

#include <mutex>

#include "stridecheck/conformance/judge/judge.hpp"
#include "stridecheck/conformance/run/results.hpp"
#include "stridecheck/core/geometry.hpp"
#include "stridecheck/core/host_backend.hpp"
#include "stridecheck/core/validate.hpp"

namespace stridecheck::api {
namespace {

struct Loaded {
  Backend backend;
  conformance::Profile profile;
};

const Loaded& loaded(const std::string& name) {
  static std::recursive_mutex mutex;
  // Never destroyed: at exit, a backend's runtime may have gone first.
  static auto& all = *new std::map<std::string, Loaded>;
  const std::scoped_lock lock(mutex);
  if (!all.contains(name)) {
    const Backend backend = conformance::load_backend({name});
    all.emplace(name, Loaded{backend, backend});
  }
  return all.at(name);
}

/// A kernel need not check what it has declared, so a call outside that must not reach it.
void require_accepted(const Loaded& target, const Call& call) {
  Step step{call.op, call.dtype(), {}, {}, call.attributes};
  for (std::size_t i = 0; i < call.operand_count(); ++i) {
    const View& view = call.operand(i);
    const Index lowest = reinterpret_cast<std::intptr_t>(view.data) / view.element_bytes() +
                         reach_of(view.shape, view.strides).first;
    (call.spec(i).is_output() ? step.outputs : step.inputs)
        .push_back({&call.spec(i), view.dtype, view.shape, view.strides, lowest % 64,
                    view.count() > 0 ? fmt::format("{}", view.data) : ""});
  }
  std::string objection = target.profile.objection_to({step});
  if (objection.empty()) objection = conformance::overlap_objection(target.backend, call);
  if (!objection.empty()) throw Unsupported(objection);
}

/// Each operand gets a copy of its own, so an output may overlap its inputs in any way.
void run_through_copies(const Backend& backend, const Call& call, int threads) {
  const Device& device = *backend.device();
  std::vector<std::shared_ptr<std::byte>> mirrors;
  std::vector<View> views;
  const auto span_of = [](const View& view) {
    const Reach reach = reach_of(view.shape, view.strides);
    return std::span(view.bytes() + reach.first * view.element_bytes(),
                     static_cast<std::size_t>(reach.size() * view.element_bytes()));
  };
  for (std::size_t i = 0; i < call.operand_count(); ++i) {
    View& view = views.emplace_back(call.operand(i));
    const std::span<std::byte> bytes = span_of(view);
    const Index skew = reinterpret_cast<std::intptr_t>(bytes.data()) % cache_line_bytes;
    std::byte* const lowest =
        mirrors.emplace_back(device.allocate(skew + std::ssize(bytes) + 1)).get() + skew;
    device.upload(lowest, bytes.data(), std::ssize(bytes));
    view.data = lowest + (view.bytes() - bytes.data());
  }
  Call mirrored = call;
  mirrored.inputs = std::span(views).first(call.inputs.size());
  mirrored.out = views[call.inputs.size()];
  mirrored.more_outputs = std::span(views).subspan(call.inputs.size() + 1);
  backend.run(backend.encode(mirrored, threads));
  for (std::size_t i = 0; i < call.output_count(); ++i) {
    const std::span<std::byte> bytes = span_of(call.output(i));
    device.download(bytes.data(), span_of(mirrored.output(i)).data(), std::ssize(bytes));
  }
  device.synchronize();
}

}  // namespace

void call_directly(const std::string& backend, const ScCall& call) {
  const DecodedCall decoded(call);
  validate(*decoded);
  const DLDevice device = call.outputs->tensor.device;
  const Loaded& target = loaded(backend);
  const int threads = call.threads > 0 ? call.threads : std::min(omp_get_max_threads(), usable_cores());
  if (device.device_type != kDLCPU && !target.backend.takes_gpu_tensors()) {
    refuse("{}: the tensors are on a GPU, but backend {} works on the host", (*decoded).op->name, backend);
  }
  require_accepted(target, *decoded);
  if (device.device_type == kDLCPU && target.backend.has_device_memory()) checked_indices(*decoded);
  try {
    if (device.device_type != kDLCPU) {
      target.backend.on_gpu(device.device_id)
          .run(target.backend.encode(*decoded, device, threads, call.stream));
    } else if (target.backend.has_device_memory()) {
      run_through_copies(target.backend, *decoded, threads);
    } else {
      target.backend.run(target.backend.encode(*decoded, device, threads, call.stream));
    }
  } catch (const BackendError& error) {
    if (error.status() == SC_UNSUPPORTED) throw Unsupported(error.what());
    if (error.status() == SC_INVALID) throw InputError(error.what());
    throw;
  }
}

}  // namespace stridecheck::api
