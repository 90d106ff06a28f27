#pragma once

#include "stridecheck/conformance/judge/case_memory.hpp"
#include "stridecheck/core/backend.hpp"

namespace stridecheck::conformance {

/// When the operands reach a device that can stall its stream.
enum class Arrival : std::uint8_t {
  late,   ///< On the stream, once the call has been queued. A kernel on any other finds them missing.
  later,  ///< The same, with more patience for a slow call.
  early,  ///< Before the call, and every stream is waited for after it.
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

  /// Queues the working copy for the mirror.
  void upload() const;
  /// Runs a call on the working copy's data, and leaves what became of it there. Returns false if the
  /// operands were to be late, but the call outlasted the stall.
  bool run(const EncodedCall& call, Arrival arrival) const;
  /// The first byte that the last run changed where the device has memory but the case has none.
  std::optional<Index> stray_write() const;

 private:
  bool start(const EncodedCall& call, Arrival arrival) const;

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
