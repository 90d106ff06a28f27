#pragma once

#include "stridecheck/conformance/judge/case_memory.hpp"
#include "stridecheck/core/backend.hpp"

namespace stridecheck::conformance {

/// A case's memory where one backend can reach it: the working copy itself, or a mirror of it on the
/// backend's device. Nothing here dereferences the mirror.
class BackendMemory {
 public:
  BackendMemory(const Backend& backend, const CaseMemory& memory)
      : backend_(backend),
        memory_(memory),
        mirror_(backend.has_device_memory() ? backend.allocate(memory.placement().bytes()) : nullptr) {}

  const Backend& backend() const { return backend_; }
  const CaseMemory& host() const { return memory_; }
  std::byte* base() const { return mirror_ ? mirror_.get() : memory_.working(); }

  void upload() const {
    if (!mirror_) return;
    for (const ByteRange& window : memory_.placement().windows()) {
      backend_.upload(base() + window.first, memory_.working() + window.first, window.size());
    }
  }

  void download() const {
    if (!mirror_) return;
    for (const ByteRange& window : memory_.placement().windows()) {
      backend_.download(memory_.working() + window.first, base() + window.first, window.size());
    }
    backend_.synchronize();
  }

 private:
  const Backend& backend_;
  const CaseMemory& memory_;
  std::shared_ptr<std::byte> mirror_;
};

inline Spacing spacing_for(const Backend& backend) {
  return backend.has_device_memory() ? Spacing::compact : Spacing::wide;
}

}  // namespace stridecheck::conformance
