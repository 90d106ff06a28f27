#include "stridecheck/core/gpu/cuda_device.hpp"

#include <map>

#include "stridecheck/core/gpu/gate.hpp"
#include "stridecheck/core/gpu/mapping.hpp"

namespace stridecheck::gpu {
namespace {

/// A call that waits for its own stream pays one of these in full, so they are no longer than they must be.
constexpr std::chrono::milliseconds brief_stall{2};
constexpr std::chrono::milliseconds patient_stall{10};
constexpr std::chrono::milliseconds bypass_stall{4};

/// Most cases need the same few granules as the one before, and mapping them takes longer than the case.
constexpr std::size_t most_kept_bytes = std::size_t{64} << 20;

class CudaDevice final : public Device {
 public:
  CudaDevice(const Driver& driver, int number) : driver_(driver), number_(number) {
    if (const Result result = driver.cuDeviceGet(&handle_, number); result != Result::success) {
      refuse("there is no GPU {}: {}", number, driver.describe(result));
    }
    if (attribute(Attribute::has_virtual_memory) != 0) {
      const MemoryProperties properties{.location = {.id = number}};
      driver.check(driver.cuMemGetAllocationGranularity(&granule_, &properties, 0), "asking for the granule");
    }
    traits_ = {.has_guards = granule_ != 0 && granule_bytes % static_cast<Index>(granule_) == 0,
               .can_copy = true,
               .can_stall = true,
               .can_bypass = true,
               .has_timer = true,
               .is_exclusive = attribute(Attribute::compute_mode) != 0};
  }

  void* stream() const override {
    const Current current(*this);
    return stream_;
  }

  void while_current(FunctionRef<void()> work) const override {
    const Current current(*this);
    work();
  }

  void synchronize() const override {
    const Current current(*this);
    finished(driver_.cuStreamSynchronize(stream_));
  }

  void synchronize_all() const override {
    const Current current(*this);
    finished(driver_.cuCtxSynchronize());
  }

  std::shared_ptr<std::byte> allocate(Index bytes) const override {
    const Current current(*this);
    std::byte* memory = nullptr;
    driver_.check(driver_.cuMemAlloc_v2(&memory, static_cast<std::size_t>(std::max<Index>(bytes, 1))),
                  "the device cannot hold the case");
    return {memory, [this](std::byte* held) { when_idle([&] { driver_.cuMemFree_v2(held); }); }};
  }

  Sparse allocate(Index bytes, std::span<const ScRange> used) const override {
    if (granule_ == 0) return {allocate(bytes), {used.begin(), used.end()}};
    const Current current(*this);
    const auto size = static_cast<std::size_t>(round_up(bytes, static_cast<Index>(granule_)));
    std::vector<ScRange> pieces = whole_granules(used, granule_);
    std::shared_ptr<Mapping> mapping = exchange_spare(nullptr);
    if (!mapping || !mapping->is_like(size, pieces)) {
      mapping.reset();
      mapping = std::make_shared<Mapping>(driver_, number_, size, granule_);
      for (const ScRange& piece : pieces) mapping->back(piece);
    }
    const auto release = [this, mapping](std::byte*) mutable {
      when_idle([&] {
        if (mapping->backed_bytes() <= most_kept_bytes) exchange_spare(mapping);
        mapping.reset();
      });
    };
    return {{mapping->base(), release}, std::move(pieces)};
  }

  void upload(std::byte* to, const std::byte* from, Index bytes) const override {
    queue(driver_.cuMemcpyHtoDAsync_v2, to, from, bytes);
  }
  void download(std::byte* to, const std::byte* from, Index bytes) const override {
    queue(driver_.cuMemcpyDtoHAsync_v2, to, from, bytes);
  }
  void copy(std::byte* to, const std::byte* from, Index bytes) const override {
    queue(driver_.cuMemcpyDtoDAsync_v2, to, from, bytes);
  }
  void fill(std::byte* to, std::byte value, Index bytes) const override {
    queue(driver_.cuMemsetD8Async, to, static_cast<unsigned char>(value), bytes);
  }

  bool while_stalled(Stall stall, FunctionRef<void()> enqueue) const override {
    const Current current(*this);
    const Closed closed(driver_, gate_, stream_, stall == Stall::brief ? brief_stall : patient_stall);
    enqueue();
    // Work that went to the default stream must not get its inputs by luck.
    driver_.check(driver_.cuStreamSynchronize(nullptr), "on the device");
    return gate_.holds();
  }

  void while_bypassed(FunctionRef<void(const Device&)> work) const override {
    const Current current(*this);
    if (!other_) other_ = std::make_unique<CudaDevice>(driver_, number_);
    other_->synchronize();
    const Closed own(driver_, gate_, stream_, bypass_stall);
    const Closed by_default(driver_, default_gate_, nullptr, bypass_stall);
    work(*other_);
  }

  double seconds_of(FunctionRef<void()> enqueue) const override {
    const Current current(*this);
    if (!flush_) {
      for (void*& event : events_) driver_.check(driver_.cuEventCreate(&event, 0), "cuEventCreate");
      flush_bytes_ = 2 * Index{attribute(Attribute::l2_bytes)};
      flush_ = allocate(flush_bytes_);
    }
    fill(flush_.get(), std::byte{}, flush_bytes_);
    {
      // It hides the time that the host takes to queue the work.
      const Closed closed(driver_, gate_, stream_, brief_stall);
      driver_.check(driver_.cuEventRecord(events_[0], stream_), "cuEventRecord");
      enqueue();
      driver_.check(driver_.cuEventRecord(events_[1], stream_), "cuEventRecord");
    }
    synchronize();
    float milliseconds = 0;
    driver_.check(driver_.cuEventElapsedTime(&milliseconds, events_[0], events_[1]), "cuEventElapsedTime");
    return milliseconds / 1e3;
  }

 private:
  /// Afterwards, the thread has the context that it had before.
  class Current {
   public:
    explicit Current(const CudaDevice& device) : driver_(device.driver_) {
      driver_.check(driver_.cuCtxPushCurrent_v2(device.context()), "on the device");
    }
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;
    ~Current() {
      void* popped = nullptr;
      driver_.cuCtxPopCurrent_v2(&popped);
    }

   private:
    const Driver& driver_;
  };

  class Closed {
   public:
    Closed(const Driver& driver, Gate& gate, void* stream, std::chrono::milliseconds longest) : gate_(gate) {
      gate.close(longest);
      driver.check(driver.cuLaunchHostFunc(stream, Gate::wait_at, &gate), "on the device");
    }
    Closed(const Closed&) = delete;
    Closed& operator=(const Closed&) = delete;
    ~Closed() { gate_.open(); }

   private:
    Gate& gate_;
  };

  int attribute(Attribute which) const {
    int value = 0;
    driver_.check(driver_.cuDeviceGetAttribute(&value, which, handle_), "cuDeviceGetAttribute");
    return value;
  }

  /// Without a context no case can run, so no error here may pass for a case that was declined.
  void* context() const {
    const std::scoped_lock lock(mutex_);
    if (stream_ != nullptr) return context_;
    Result result = driver_.cuDevicePrimaryCtxRetain(&context_, handle_);
    if (result == Result::success) result = driver_.cuCtxPushCurrent_v2(context_);
    if (result == Result::success) {
      // It does not wait for the default stream, nor that for it, so a kernel on the wrong one shows.
      result = driver_.cuStreamCreate(&stream_, non_blocking_stream);
      driver_.cuCtxPopCurrent_v2(&context_);
    }
    if (result == Result::success) return context_;
    throw BackendError(
        SC_FAILED,
        fmt::format("GPU {} gives this process no context: {}{}", number_, driver_.describe(result),
                    traits_.is_exclusive ? "; it admits one process at a time" : ""));
  }

  void finished(Result result) const {
    driver_.check(result, "on the device");
    if (driver_.emulator_status == nullptr) return;
    result = driver_.emulator_status();
    if (result == Result::not_supported) throw BackendError(SC_UNSUPPORTED, driver_.describe(result));
    driver_.check(result, "an unchecked error");
  }

  template <class Function, class Source>
  void queue(Function function, std::byte* to, Source source, Index bytes) const {
    if (bytes == 0) return;
    const Current current(*this);
    driver_.check(function(to, source, static_cast<std::size_t>(bytes), stream_), "on the device");
  }

  /// For giving memory back. A failure here is sticky, and the next call reports it.
  void when_idle(FunctionRef<void()> release) const noexcept {
    if (driver_.cuCtxPushCurrent_v2(context_) != Result::success) return;
    driver_.cuCtxSynchronize();
    release();
    void* popped = nullptr;
    driver_.cuCtxPopCurrent_v2(&popped);
  }

  std::shared_ptr<Mapping> exchange_spare(std::shared_ptr<Mapping> mapping) const {
    const std::scoped_lock lock(mutex_);
    return std::exchange(spare_, std::move(mapping));
  }

  const Driver& driver_;
  int number_;
  int handle_ = 0;
  std::size_t granule_ = 0;  ///< 0 without virtual memory.

  mutable std::mutex mutex_;
  mutable void* context_ = nullptr;
  mutable void* stream_ = nullptr;
  mutable std::shared_ptr<Mapping> spare_;
  mutable Gate gate_;
  mutable Gate default_gate_;
  mutable std::unique_ptr<CudaDevice> other_;

  mutable std::array<void*, 2> events_{};
  mutable std::shared_ptr<std::byte> flush_;
  mutable Index flush_bytes_ = 0;
};

}  // namespace

std::shared_ptr<const Device> cuda_device(const Driver& driver, int number) {
  static std::mutex mutex;
  // Never destroyed: at exit, the driver may have gone first.
  static auto& all = *new std::map<std::pair<const Driver*, int>, std::shared_ptr<const Device>>;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<const Device>& device = all[{&driver, number}];
  if (!device) device = std::make_shared<CudaDevice>(driver, number);
  return device;
}

}  // namespace stridecheck::gpu
