#include "stridecheck/conformance/judge/backend_memory.hpp"

namespace stridecheck::conformance {
namespace {

/// A NaN in every float type.
constexpr std::byte missing{0xFF};

/// Calling such a case twice costs little, and shrinking keeps it small.
constexpr Index small_case_bytes = Index{32} << 10;

/// A case with thousands of far-apart rows has a granule for each. Its later ones go unwatched.
constexpr Index most_slack_bytes = Index{128} << 20;

/// Finite in every float type, so that an update shows. It varies, or a copy from one part to another would
/// not show.
std::byte slack_value(std::size_t part) { return static_cast<std::byte>(0x41 + part % 7); }

std::vector<ByteRange> slack_in(std::span<const ScRange> backed, std::span<const ByteRange> windows) {
  std::vector<ByteRange> slack;
  Index total = 0;
  const auto add = [&](ByteRange range) {
    total += range.size();
    if (range.size() > 0 && total <= most_slack_bytes) slack.push_back(range);
  };
  auto window = windows.begin();
  for (const ScRange& piece : backed) {
    auto next = static_cast<Index>(piece.first);
    for (; window != windows.end() && window->last <= static_cast<Index>(piece.last); ++window) {
      add({std::exchange(next, window->last), window->first});
    }
    add({next, static_cast<Index>(piece.last)});
  }
  return slack;
}

}  // namespace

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
  Device::Sparse mirror = device->allocate(memory.placement().bytes(), used);
  mirror_ = std::move(mirror.memory);
  slack_ = slack_in(mirror.backed, memory.placement().windows());
  if (device->traits().can_copy && device->traits().can_stall) staging_ = device->allocate(used_bytes + 1);
}

void BackendMemory::upload() const {
  if (!mirror_) return;
  for (const ByteRange& window : memory_.placement().windows()) {
    backend_.device()->upload(base() + window.first, memory_.working() + window.first, window.size());
  }
}

void BackendMemory::download(const Device& device) const {
  for (const ByteRange& window : memory_.placement().windows()) {
    device.download(memory_.working() + window.first, base() + window.first, window.size());
  }
  device.synchronize();
}

bool BackendMemory::is_small() const {
  Index bytes = 0;
  for (const ByteRange& window : memory_.placement().windows()) bytes += window.size();
  return bytes <= small_case_bytes;
}

bool BackendMemory::start_late(const EncodedCall& call, Device::Stall stall) const {
  const Device& device = *backend_.device();
  const auto for_each_window = [&](auto visit) {
    std::byte* staged = staging_.get();
    for (const ByteRange& window : memory_.placement().windows()) {
      visit(window, std::exchange(staged, staged + window.size()));
    }
  };
  // An upload from pageable memory may wait for the stream, so it cannot itself come after the stall.
  // And the mirror may still hold these very operands from an earlier call.
  for_each_window([&](const ByteRange& window, std::byte* staged) {
    device.upload(staged, memory_.working() + window.first, window.size());
    device.fill(base() + window.first, missing, window.size());
  });
  device.synchronize();
  return device.while_stalled(stall, [&] {
    for_each_window([&](const ByteRange& window, const std::byte* staged) {
      device.copy(base() + window.first, staged, window.size());
    });
    backend_.run(call);
  });
}

bool BackendMemory::run_on_device(EncodedCall& call, Order order) const {
  const Device& device = *backend_.device();
  for (std::size_t i = 0; i < slack_.size(); ++i) {
    device.fill(base() + slack_[i].first, slack_value(i), slack_[i].size());
  }
  bool in_time = true;
  if (!staging_) {
    upload();
    backend_.run(call);
  } else if (order == Order::late || order == Order::later) {
    in_time = start_late(call, order == Order::late ? Device::Stall::brief : Device::Stall::patient);
  } else {
    upload();
    device.synchronize();
    if (order == Order::bypassed) {
      device.while_bypassed([&](const Device& other) {
        call.set_stream(other.stream());
        backend_.run(call);
        download(other);
      });
      return true;
    }
    backend_.run(call);
    device.synchronize_all();
  }
  download(device);
  return in_time;
}

bool BackendMemory::run(EncodedCall& call, Order order) const {
  if (!mirror_) {
    backend_.run(call);
    return true;
  }
  const Device& device = *backend_.device();
  try {
    const bool in_time = run_on_device(call, order);
    // Work on another stream must not run on into the next call.
    device.synchronize_all();
    return in_time;
  } catch (const BackendError&) {
    // The backend may only have passed on an error of the device, which knows its kind.
    try {
      device.synchronize_all();
    } catch (const IllegalAddress&) {
      throw;
    } catch (const BackendError&) {  // NOLINT(bugprone-empty-catch): the backend's own words say more.
    }
    throw;
  }
}

std::optional<Index> BackendMemory::stray_write() const {
  // Kept, since fresh pages would take longer than the case.
  thread_local std::vector<std::byte> buffer;
  for (std::size_t i = 0; i < slack_.size(); ++i) {
    buffer.resize(std::max(buffer.size(), static_cast<std::size_t>(slack_[i].size())));
    const std::span found(buffer.data(), static_cast<std::size_t>(slack_[i].size()));
    backend_.device()->download(found.data(), base() + slack_[i].first, slack_[i].size());
    backend_.synchronize();
    const std::byte value = slack_value(i);
    if (found[0] == value && std::memcmp(found.data(), found.data() + 1, found.size() - 1) == 0) continue;
    const auto changed = std::ranges::find_if(found, [&](std::byte byte) { return byte != value; });
    return slack_[i].first + (changed - found.begin());
  }
  return std::nullopt;
}

}  // namespace stridecheck::conformance
