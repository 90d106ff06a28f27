// A backend's own memory, and one stream on it. CudaDevice and PluginDevice implement it.
#pragma once

#include <cstring>
#include <memory>
#include <span>
#include <vector>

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

/// A kernel touched an address that its device has not mapped.
class IllegalAddress : public BackendError {
 public:
  explicit IllegalAddress(const std::string& message) : BackendError(SC_FAILED, message) {}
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

/// Every function may throw BackendError, and only a lack of memory is SC_UNSUPPORTED. Transfers are
/// queued on the stream.
class Device {
 public:
  /// The unit in which every NVIDIA GPU maps memory.
  static constexpr Index granule_bytes = Index{2} << 20;

  struct Traits {
    bool has_guards = false;  ///< A granule that holds no used range is not mapped.
    bool can_copy = false;
    bool can_stall = false;
    bool can_bypass = false;
    bool has_timer = false;
    bool is_exclusive = false;  ///< It may admit only one process at a time.
  };

  struct Sparse {
    std::shared_ptr<std::byte> memory;
    std::vector<ScRange> backed;  ///< What is known to exist: the used ranges, and perhaps more.
  };

  enum class Stall : std::uint8_t {
    brief,    ///< Enough for a call that only queues work.
    patient,  ///< Also for one that is slow about it.
  };

  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  const Traits& traits() const { return traits_; }

  virtual void* stream() const = 0;
  /// Runs host code that may launch work on this device.
  virtual void while_current(FunctionRef<void()> work) const = 0;
  virtual void synchronize() const = 0;
  /// Also waits for work on other streams, where it can.
  virtual void synchronize_all() const = 0;

  virtual std::shared_ptr<std::byte> allocate(Index bytes) const = 0;
  /// `used` ascends.
  virtual Sparse allocate(Index bytes, std::span<const ScRange> used) const = 0;
  virtual void upload(std::byte* to, const std::byte* from, Index bytes) const = 0;
  virtual void download(std::byte* to, const std::byte* from, Index bytes) const = 0;
  virtual void copy(std::byte* to, const std::byte* from, Index bytes) const = 0;
  virtual void fill(std::byte* to, std::byte value, Index bytes) const = 0;

  /// Holds the stream up while `enqueue` queues work. Returns whether it was still held at the end.
  virtual bool while_stalled(Stall stall, FunctionRef<void()> enqueue) const = 0;
  /// Holds the stream and the default one up, while `work` uses the same memory through another.
  virtual void while_bypassed(FunctionRef<void(const Device& other)> work) const = 0;
  /// Of the work that `enqueue` queues, starting with cold caches.
  virtual double seconds_of(FunctionRef<void()> enqueue) const = 0;

 protected:
  Traits traits_;
};

}  // namespace stridecheck
