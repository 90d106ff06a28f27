#include "stridecheck/conformance/judge/backend_memory.hpp"

namespace stridecheck::conformance {

BackendMemory::BackendMemory(const Backend& backend, const CaseMemory& memory)
    : backend_(backend), memory_(memory) {
  const Device* device = backend.device().get();
  if (device == nullptr) return;
  std::vector<ScRange> used;
  Index used_bytes = 0;
  for (const ByteRange& window : memory.placement().windows()) {
    used.push_back({static_cast<std::size_t>(window.first), static_cast<std::size_t>(window.last)});
    used_bytes += window.size();
  }
  mirror_ = device->allocate(memory.placement().bytes(), used);
  if (device->can_copy() && used_bytes > 0) staging_ = device->allocate(used_bytes);
}

void BackendMemory::upload() const {
  if (!mirror_) return;
  const Device& device = *backend_.device();
  const std::vector<ByteRange>& windows = memory_.placement().windows();
  // An upload from pageable memory may wait for the stream, so it cannot itself come after the stall.
  Index staged = 0;
  for (const ByteRange& window : windows) {
    device.upload(staging_ ? staging_.get() + staged : base() + window.first,
                  memory_.working() + window.first, window.size());
    staged += window.size();
  }
  if (!staging_) return;
  device.stall();
  staged = 0;
  for (const ByteRange& window : windows) {
    device.copy(base() + window.first, staging_.get() + staged, window.size());
    staged += window.size();
  }
}

void BackendMemory::download() const {
  if (!mirror_) return;
  for (const ByteRange& window : memory_.placement().windows()) {
    backend_.device()->download(memory_.working() + window.first, base() + window.first, window.size());
  }
  backend_.synchronize();
}

}  // namespace stridecheck::conformance
