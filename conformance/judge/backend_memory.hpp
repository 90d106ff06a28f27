#pragma once

#include "stridecheck/conformance/judge/case_memory.hpp"
#include "stridecheck/core/backend.hpp"

namespace stridecheck::conformance {

/// How a call is ordered with the transfers around it, on a device that can stall its stream.
enum class Order : std::uint8_t {
  late,   ///< The operands arrive on the stream once the call has been queued. Any other finds them missing.
  later,  ///< The same, with more patience for a slow call.
  bypassed,  ///< The call gets a second stream. Work on the first, or the default one, is too late for the
             ///< result.
  lenient,   ///< The operands are there before the call, and every stream is waited for after it.
};

/// A case's memory where one backend can reach it: the working copy itself, or a mirror of it on the
/// backend's device. Nothing here dereferences the mirror.
class BackendMemory {
 public:
  BackendMemory(const Backend& backend, const CaseMemory& memory);

  const Backend& backend() const { return backend_; }
  const CaseMemory& host() const { return memory_; }
  std::byte* base() const { return mirror_ ? mirror_.get() : memory_.working(); }
  bool can_delay() const { return staging_ != nullptr; }
  bool is_small() const;

  /// Queues the working copy for the mirror.
  void upload() const;
  /// Runs a call on the working copy's data, and leaves what became of it there. Returns false if the
  /// operands were to be late, but the call outlasted the stall.
  bool run(EncodedCall& call, Order order) const;
  /// The first byte that the last run changed where the device has memory but the case has none.
  std::optional<Index> stray_write() const;

 private:
  bool run_on_device(EncodedCall& call, Order order) const;
  bool start_late(const EncodedCall& call, Device::Stall stall) const;
  void download(const Device& device) const;

  const Backend& backend_;
  const CaseMemory& memory_;
  std::shared_ptr<std::byte> mirror_;
  std::shared_ptr<std::byte> staging_;
  std::vector<ByteRange> slack_;  ///< The rest of the granules that hold the windows.
};

inline Spacing spacing_for(const Backend& backend) {
  if (!backend.has_device_memory()) return Spacing::wide;
  return backend.device()->traits().has_guards ? Spacing::granules : Spacing::padded;
}

}  // namespace stridecheck::conformance
