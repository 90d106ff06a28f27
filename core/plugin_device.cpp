#include "stridecheck/core/plugin_device.hpp"

#include <chrono>

namespace stridecheck {
namespace {

class PluginDevice final : public Device {
 public:
  PluginDevice(const ScDeviceApi& api, void* context)
      : api_(api),
        context_(context),
        stream_(api.create_stream != nullptr ? api.create_stream(context) : nullptr) {
    traits_ = {.can_copy = api.copy != nullptr,
               .can_stall = api.stall != nullptr,
               .has_timer = api.start_timer != nullptr && api.stop_timer != nullptr};
  }

  ~PluginDevice() override {
    if (stream_ != nullptr && api_.destroy_stream != nullptr) api_.destroy_stream(context_, stream_);
  }

  void* stream() const override { return stream_; }
  void while_current(FunctionRef<void()> work) const override { work(); }

  void synchronize() const override {
    if (api_.synchronize != nullptr) checked(api_.synchronize, context_, stream_);
  }
  void synchronize_all() const override { synchronize(); }

  std::shared_ptr<std::byte> allocate(Index bytes) const override {
    return owned(api_.allocate(context_, static_cast<std::size_t>(bytes)), bytes);
  }

  Sparse allocate(Index bytes, std::span<const ScRange> used) const override {
    const auto size = static_cast<std::size_t>(bytes);
    return {api_.allocate_sparse == nullptr
                ? allocate(bytes)
                : owned(api_.allocate_sparse(context_, size, used.data(), used.size()), bytes),
            {used.begin(), used.end()}};
  }

  void upload(std::byte* to, const std::byte* from, Index bytes) const override {
    checked(api_.upload, context_, to, from, static_cast<std::size_t>(bytes), stream_);
  }

  void download(std::byte* to, const std::byte* from, Index bytes) const override {
    checked(api_.download, context_, to, from, static_cast<std::size_t>(bytes), stream_);
  }

  void copy(std::byte* to, const std::byte* from, Index bytes) const override {
    checked(api_.copy, context_, to, from, static_cast<std::size_t>(bytes), stream_);
  }

  void fill(std::byte* to, std::byte value, Index bytes) const override {
    const std::vector<std::byte> values(static_cast<std::size_t>(bytes), value);
    upload(to, values.data(), bytes);
    synchronize();
  }

  /// How long a plugin stalls is not known, so only a quick call is taken to have been in time.
  bool while_stalled(Stall /*stall*/, FunctionRef<void()> enqueue) const override {
    checked(api_.stall, context_, stream_);
    const auto start = std::chrono::steady_clock::now();
    enqueue();
    return std::chrono::steady_clock::now() - start < std::chrono::microseconds(250);
  }

  void while_bypassed(FunctionRef<void(const Device&)> work) const override { work(*this); }

  double seconds_of(FunctionRef<void()> enqueue) const override {
    double seconds = 0;
    checked(api_.start_timer, context_, stream_);
    enqueue();
    checked(api_.stop_timer, context_, stream_, &seconds);
    return seconds;
  }

 private:
  std::shared_ptr<std::byte> owned(void* memory, Index bytes) const {
    if (memory == nullptr) {
      // A device that has failed allocates nothing either, and says so here.
      synchronize();
      throw BackendError(SC_UNSUPPORTED, fmt::format("the device cannot hold {} bytes", bytes));
    }
    return {static_cast<std::byte*>(memory),
            [release = api_.release, context = context_](void* held) { release(context, held); }};
  }

  ScDeviceApi api_;
  void* context_;
  void* stream_;
};

}  // namespace

std::shared_ptr<const Device> plugin_device(const ScDeviceApi& api, void* context) {
  return std::make_shared<PluginDevice>(api, context);
}

}  // namespace stridecheck
