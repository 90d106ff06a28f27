#include "stridecheck/perf/contender.hpp"

#include <cmath>

#include "stridecheck/core/pattern/shape_pattern.hpp"
#include "stridecheck/reference/number.hpp"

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
  if (device != nullptr && device->traits().has_timer) {
    return take_device_sample([&] { return device->seconds_of(contender.work); },
                              calls(contender.estimate_seconds + device_set_up_seconds));
  }
  return take_sample(contender.work, contender.finish, calls(contender.estimate_seconds));
}

/// Gives one element of a float input a new value before each call, so that a kernel which remembers
/// its results by their inputs gains nothing.
class Stirrer {
 public:
  explicit Stirrer(const conformance::BackendMemory& memory) {
    if (memory.backend().has_device_memory()) return;
    const BoundCall call = memory.host().call_on(memory.base());
    const auto input = std::ranges::find_if(call->inputs, [&](const View& view) {
      const OperandPattern* pattern =
          call->spec(static_cast<std::size_t>(&view - call->inputs.data())).pattern;
      return is_float(view.dtype) && view.count() > 0 && (pattern == nullptr || !pattern->reals);
    });
    if (input == call->inputs.end()) return;
    dtype_ = input->dtype;
    one_ = reference::float_bits(dtype_, 1);
    fraction_bits_ = reference::format_of(dtype_).fraction_bits;
    first_ = input->bytes();
    // A half type has few fractions, so a second element counts on where the first wraps.
    const bool has_second = input->rank() > 0 && input->shape.back() > 1;
    second_ = first_ + (has_second ? input->strides.back() * input->element_bytes() : 0);
  }

  void stir() {
    if (first_ == nullptr) return;
    const reference::Bits fraction = (reference::Bits{1} << fraction_bits_) - 1;
    ++calls_;
    reference::store_bits(second_, dtype_, one_ | (calls_ >> fraction_bits_ & fraction));
    reference::store_bits(first_, dtype_, one_ | (calls_ & fraction));
  }

 private:
  std::byte* first_ = nullptr;
  std::byte* second_ = nullptr;
  DType dtype_ = DType::f32;
  reference::Bits one_ = 0;
  int fraction_bits_ = 0;
  reference::Bits calls_ = 0;
};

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
  const auto feeds_back = [&](const Operand& operand) {
    return operand.spec->access == Access::scratch ||
           (operand.is_output() &&
            (is_read(*step.op, *operand.spec, step.attributes) || !operand.storage.empty()));
  };
  if (std::ranges::none_of(step.inputs, feeds_back) && std::ranges::none_of(step.outputs, feeds_back)) return;
  memory->host().reset();
  memory->upload();
  finish();
}

Run Contender::warm_sample(double seconds) {
  if (estimate_seconds < long_call_seconds) sample(*this, seconds * warm_up_share);
  const Run run = sample(*this, seconds);
  // Caches fill over many calls. One slow calibration would give every sample too few, and so slow ones.
  estimate_seconds = std::min(estimate_seconds, seconds_per_call(run));
  return run;
}

Contender calls_of(const conformance::BackendMemory& memory, int threads) {
  const Backend& backend = memory.backend();
  const std::shared_ptr<EncodedCall> call(
      new EncodedCall(backend.encode(*memory.host().call_on(memory.base()), threads)));
  call->mark_repeated();
  const auto work = [&backend, call, stirrer = std::make_shared<Stirrer>(memory)] {
    stirrer->stir();
    backend.run(*call);
  };
  return {work, [&backend] { backend.synchronize(); }, &memory};
}

conformance::Outcome after_timing(conformance::Outcome outcome) {
  if (outcome.verdict == conformance::Verdict::unsupported) {
    return {conformance::Verdict::wrong, "it declined the call that it had been timed on: " + outcome.detail};
  }
  if (is_fault(outcome.verdict) && !outcome.signs.ignores_stream) {
    outcome.detail +=
        "\nthis was after its timed calls, on new data in the same buffers; if replay passes, it keeps state";
  }
  return outcome;
}

}  // namespace stridecheck::perf
