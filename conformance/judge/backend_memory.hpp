#pragma once

#include "stridecheck/conformance/judge/case_memory.hpp"
#include "stridecheck/core/backend.hpp"

namespace stridecheck::conformance {

/// A case's memory where one backend can reach it: the working copy itself, or a mirror of it on the
/// backend's device. Nothing here dereferences the mirror.
class BackendMemory {
 public:
  BackendMemory(const Backend& backend, const CaseMemory& memory);

  const Backend& backend() const { return backend_; }
  const CaseMemory& host() const { return memory_; }
  std::byte* base() const { return mirror_ ? mirror_.get() : memory_.working(); }

  /// Where the device allows it, the data reaches the mirror only after a stall of the stream, so a
  /// kernel on any other stream finds it missing.
  void upload() const;
  void download() const;

 private:
  const Backend& backend_;
  const CaseMemory& memory_;
  std::shared_ptr<std::byte> mirror_;
  std::shared_ptr<std::byte> staging_;
};

inline Spacing spacing_for(const Backend& backend) {
  return backend.has_device_memory() ? Spacing::compact : Spacing::wide;
}

}  // namespace stridecheck::conformance
