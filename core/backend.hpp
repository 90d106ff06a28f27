// A loaded backend, as the checker and the benchmark see it.
#pragma once

#include <filesystem>
#include <memory>

#include "stridecheck/core/abi_call.hpp"

namespace stridecheck {

/// A backend's function returned something other than SC_OK.
class BackendError : public std::runtime_error {
 public:
  BackendError(ScStatus status, const std::string& message) : std::runtime_error(message), status_(status) {}
  ScStatus status() const { return status_; }

 private:
  ScStatus status_;
};

class Backend {
 public:
  /// `name` is a built-in name or the path of a library, either with an optional ":variant".
  explicit Backend(const std::string& name);
  Backend(std::string name, const ScBackend& abi);

  const std::string& name() const { return name_; }
  std::string description() const { return abi_->description != nullptr ? abi_->description : ""; }
  std::uint32_t flags() const { return abi_->flags; }
  bool declares(std::uint32_t flag) const { return (abi_->flags & flag) != 0; }
  std::vector<std::string> variants() const;
  bool supports(const Op& op, DType dtype) const;

  EncodedCall encode(const Call& call, int threads) const {
    return {call, abi_->device, threads, stream_.get()};
  }
  /// Starts the call. Like the functions below, it throws BackendError.
  void run(const EncodedCall& call) const;
  void synchronize() const;

  /// The rest is for backends that bring their own memory.
  bool has_device_memory() const { return abi_->device_api != nullptr; }
  std::shared_ptr<std::byte> allocate(Index bytes) const;
  void upload(std::byte* to, const std::byte* from, Index bytes) const;
  void download(std::byte* to, const std::byte* from, Index bytes) const;

 private:
  std::string name_;
  const ScBackend* abi_;
  std::shared_ptr<void> stream_;
};

/// The folder that holds bin/, lib/ and libexec/. It is found from the running program's place.
std::filesystem::path program_root();

/// Holds the built-in backends and the case files that come with them.
std::filesystem::path module_directory();

std::vector<std::string> built_in_backends();

}  // namespace stridecheck
