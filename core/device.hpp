// A backend's own memory, and one stream on it.
#pragma once

#include <cstring>
#include <memory>
#include <span>

#include "stridecheck/core/dims.hpp"
#include "stridecheck/core/function_ref.hpp"
#include "stridecheck/core/plugin.h"

namespace stridecheck {

/// A backend's function returned something other than SC_OK.
class BackendError : public std::runtime_error {
 public:
  BackendError(ScStatus status, const std::string& message) : std::runtime_error(message), status_(status) {}
  ScStatus status() const { return status_; }

 private:
  ScStatus status_;
};

inline std::string text_of(const ScMessage& message) {
  return {message.text, strnlen(message.text, sizeof message.text)};
}

/// Calls a function of the C interface, and throws BackendError if it fails.
template <class Function, class... Args>
void checked(Function* function, Args... args) {
  ScMessage why;
  why.text[0] = '\0';
  const ScStatus status = function(args..., &why);
  if (status != SC_OK) throw BackendError(status, text_of(why));
}

/// Every function may throw BackendError. Transfers are queued on the stream.
class Device {
 public:
  Device(const ScDeviceApi& api, void* context);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device();

  void* stream() const { return stream_; }
  void synchronize() const;

  std::shared_ptr<std::byte> allocate(Index bytes) const;
  /// Only the `used` ranges are sure to be backed.
  std::shared_ptr<std::byte> allocate(Index bytes, std::span<const ScRange> used) const;
  void upload(std::byte* to, const std::byte* from, Index bytes) const;
  void download(std::byte* to, const std::byte* from, Index bytes) const;

  bool can_copy() const { return api_.copy != nullptr; }
  void copy(std::byte* to, const std::byte* from, Index bytes) const;
  /// Does nothing on a device that cannot.
  void stall() const;

  bool has_timer() const { return api_.start_timer != nullptr && api_.stop_timer != nullptr; }
  /// Of the work that `enqueue` queues.
  double seconds_of(FunctionRef<void()> enqueue) const;

 private:
  std::shared_ptr<std::byte> owned(void* memory, Index bytes) const;

  ScDeviceApi api_;
  void* context_;
  void* stream_;
};

}  // namespace stridecheck
