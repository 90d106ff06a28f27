#include "stridecheck/perf/contender.hpp"

#include <cmath>

namespace stridecheck::perf {
namespace {

/// Waking a pool and warming the caches are lost in a call this long.
constexpr double long_call_seconds = 0.05;

/// About what a device's timer takes to flush the cache before each call.
constexpr double device_set_up_seconds = 1e-3;

/// Of a sample.
constexpr double warm_up_share = 0.125;

Run sample(const Contender& contender, double seconds) {
  const Device* device = contender.memory != nullptr ? contender.memory->backend().device().get() : nullptr;
  const auto calls = [&](double each) {
    return static_cast<Index>(std::ceil(seconds / std::max(each, 1e-9)));
  };
  if (device != nullptr && device->has_timer()) {
    return take_device_sample([&] { return device->seconds_of(contender.work); },
                              calls(contender.estimate_seconds + device_set_up_seconds));
  }
  return take_sample(contender.work, contender.finish, calls(contender.estimate_seconds));
}

}  // namespace

void Contender::calibrate(double seconds) {
  estimate_seconds = seconds_per_call(take_sample(work, finish, 1));
  if (estimate_seconds < long_call_seconds) {
    estimate_seconds = std::min(estimate_seconds, seconds_per_call(sample(*this, seconds * warm_up_share)));
  }
}

void Contender::restore_operands() const {
  if (memory == nullptr) return;
  const Step& step = memory->host().step();
  if (!reads_out(*step.op, step.attributes) && step.outputs.front().storage.empty()) return;
  memory->host().reset();
  memory->upload();
  finish();
}

Run Contender::warm_sample(double seconds) const {
  if (estimate_seconds < long_call_seconds) sample(*this, seconds * warm_up_share);
  return sample(*this, seconds);
}

Contender calls_of(const conformance::BackendMemory& memory, int threads) {
  const Backend& backend = memory.backend();
  const std::shared_ptr<EncodedCall> call(
      new EncodedCall(backend.encode(*memory.host().call_on(memory.base()), threads)));
  call->mark_repeated();
  return {[&backend, call] { backend.run(*call); }, [&backend] { backend.synchronize(); }, &memory};
}

}  // namespace stridecheck::perf
