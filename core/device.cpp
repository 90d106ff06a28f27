#include "stridecheck/core/device.hpp"

namespace stridecheck {

Device::Device(const ScDeviceApi& api, void* context)
    : api_(api),
      context_(context),
      stream_(api.create_stream != nullptr ? api.create_stream(context) : nullptr) {}

Device::~Device() {
  if (stream_ != nullptr && api_.destroy_stream != nullptr) api_.destroy_stream(context_, stream_);
}

void Device::synchronize() const {
  if (api_.synchronize != nullptr) checked(api_.synchronize, context_, stream_);
}

std::shared_ptr<std::byte> Device::owned(void* memory, Index bytes) const {
  if (memory == nullptr) {
    throw BackendError(SC_UNSUPPORTED, fmt::format("the device cannot hold {} bytes", bytes));
  }
  return {static_cast<std::byte*>(memory),
          [release = api_.release, context = context_](void* held) { release(context, held); }};
}

std::shared_ptr<std::byte> Device::allocate(Index bytes) const {
  return owned(api_.allocate(context_, static_cast<std::size_t>(bytes)), bytes);
}

std::shared_ptr<std::byte> Device::allocate(Index bytes, std::span<const ScRange> used) const {
  if (api_.allocate_sparse == nullptr) return allocate(bytes);
  return owned(api_.allocate_sparse(context_, static_cast<std::size_t>(bytes), used.data(), used.size()),
               bytes);
}

void Device::upload(std::byte* to, const std::byte* from, Index bytes) const {
  checked(api_.upload, context_, to, from, static_cast<std::size_t>(bytes), stream_);
}

void Device::download(std::byte* to, const std::byte* from, Index bytes) const {
  checked(api_.download, context_, to, from, static_cast<std::size_t>(bytes), stream_);
}

void Device::copy(std::byte* to, const std::byte* from, Index bytes) const {
  checked(api_.copy, context_, to, from, static_cast<std::size_t>(bytes), stream_);
}

void Device::stall() const {
  if (api_.stall != nullptr) checked(api_.stall, context_, stream_);
}

double Device::seconds_of(FunctionRef<void()> enqueue) const {
  double seconds = 0;
  checked(api_.start_timer, context_, stream_);
  enqueue();
  checked(api_.stop_timer, context_, stream_, &seconds);
  return seconds;
}

}  // namespace stridecheck
