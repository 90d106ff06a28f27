#include "stridecheck/core/backend.hpp"

#include <dlfcn.h>

#include <cstring>

namespace stridecheck {
namespace {

namespace fs = std::filesystem;

std::string text_of(const ScMessage& message) {
  return {message.text, strnlen(message.text, sizeof message.text)};
}

template <class Function, class... Args>
void checked(Function* function, Args... args) {
  ScMessage why;
  why.text[0] = '\0';
  const ScStatus status = function(args..., &why);
  if (status != SC_OK) throw BackendError(status, text_of(why));
}

fs::path library_path(const std::string& library) {
  if (library.find_first_of("/.") != std::string::npos) {
    if (!fs::is_regular_file(library)) refuse("backend {}: there is no such file", library);
    return fs::absolute(library);
  }
  fs::path path = module_directory() / (library + ".so");
  if (!fs::exists(path)) {
    std::string names;
    for (const std::string& name : built_in_backends()) names += ' ' + name;
    refuse("unknown backend '{}'; give the path of a plugin, or one of:{}", library, names);
  }
  return path;
}

/// A library is never unloaded: its threads may outlive any call.
const ScBackend& load(const std::string& name) {
  const std::size_t colon = name.find(':', name.rfind('/') + 1);
  const std::string variant = colon == std::string::npos ? "" : name.substr(colon + 1);
  void* library = dlopen(library_path(name.substr(0, colon)).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) refuse("backend {}: {}", name, dlerror());
  auto* entry = reinterpret_cast<decltype(&stridecheck_backend)>(dlsym(library, "stridecheck_backend"));
  if (entry == nullptr) refuse("backend {}: it does not export stridecheck_backend", name);
  ScMessage why{};
  const ScBackend* abi = entry(variant.c_str(), &why);
  if (abi == nullptr) refuse("backend {}: {}", name, text_of(why));
  return *abi;
}

}  // namespace

Backend::Backend(const std::string& name) : Backend(name, load(name)) {}

Backend::Backend(std::string name, const ScBackend& abi) : name_(std::move(name)), abi_(&abi) {
  if (abi.abi_version != SC_ABI_VERSION) {
    refuse("backend {}: it has ABI version {}, but this is version {}", name_, abi.abi_version,
           SC_ABI_VERSION);
  }
  if (abi.supports == nullptr || abi.run == nullptr) refuse("backend {}: its supports or run is null", name_);
  const ScDeviceApi* device = abi.device_api;
  if (device != nullptr && device->create_stream != nullptr) {
    stream_ = {device->create_stream(abi.context),
               [device, context = abi.context](void* stream) { device->destroy_stream(context, stream); }};
  }
}

std::vector<std::string> Backend::variants() const {
  std::vector<std::string> names;
  for (const char* const* name = abi_->variants; name != nullptr && *name != nullptr; ++name) {
    names.emplace_back(*name);
  }
  return names;
}

bool Backend::supports(const Op& op, DType dtype) const {
  return op.takes(dtype) &&
         abi_->supports(abi_->context, std::string(op.name).c_str(), to_dlpack(dtype)) != 0;
}

void Backend::run(const EncodedCall& call) const { checked(abi_->run, abi_->context, &call.abi()); }

void Backend::synchronize() const {
  if (has_device_memory() && abi_->device_api->synchronize != nullptr) {
    checked(abi_->device_api->synchronize, abi_->context, stream_.get());
  }
}

std::shared_ptr<std::byte> Backend::allocate(Index bytes) const {
  void* memory = abi_->device_api->allocate(abi_->context, static_cast<std::size_t>(bytes));
  if (memory == nullptr) {
    throw BackendError(SC_UNSUPPORTED, fmt::format("the device cannot hold {} bytes", bytes));
  }
  return {static_cast<std::byte*>(memory),
          [abi = abi_](void* held) { abi->device_api->release(abi->context, held); }};
}

void Backend::upload(std::byte* to, const std::byte* from, Index bytes) const {
  checked(abi_->device_api->upload, abi_->context, to, from, static_cast<std::size_t>(bytes), stream_.get());
}

void Backend::download(std::byte* to, const std::byte* from, Index bytes) const {
  checked(abi_->device_api->download, abi_->context, to, from, static_cast<std::size_t>(bytes),
          stream_.get());
}

fs::path program_root() { return fs::read_symlink("/proc/self/exe").parent_path().parent_path(); }

fs::path module_directory() { return program_root() / "lib/stridecheck"; }

std::vector<std::string> built_in_backends() {
  std::vector<std::string> names;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(module_directory(), ignored)) {
    if (entry.path().extension() == ".so") names.push_back(entry.path().stem());
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace stridecheck
