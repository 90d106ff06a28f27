#include "stridecheck/core/host_backend.hpp"

#include <cstdio>
#include <list>
#include <mutex>

#include "stridecheck/core/abi_call.hpp"
#include "stridecheck/core/op_registry.hpp"

namespace stridecheck {
namespace {

struct Exported {
  std::unique_ptr<BackendImplementation> backend;
  std::string description;
  std::vector<std::string> variants;
  std::vector<const char*> variant_list;
  std::list<std::string> op_names;
  std::vector<ScKernel> kernels;
  ScBackend abi{};
};

std::vector<ScKernel> kernels_of(const BackendImplementation& backend, std::list<std::string>& names) {
  std::vector<ScKernel> all;
  for (const Op& op : op_table) {
    const std::string& name = names.emplace_back(fmt::format("{}{}", built_in_prefix, op.name));
    for (const Typing typing : op.typings()) {
      if (!backend.supports(op, typing.first) || (typing.is_mixed() && !backend.supports_mixed_typings()))
        continue;
      for (const DType second : op.kernel_seconds(typing).members()) {
        all.push_back({name.c_str(), to_dlpack(typing.first), to_dlpack(second), nullptr});
      }
    }
  }
  return all;
}

ScStatus run(void* context, const ScCall* call, ScMessage* why) {
  return status_of(why, [&] {
    auto& backend = *static_cast<BackendImplementation*>(context);
    const DecodedCall decoded(*call);
    const Op& op = *(*decoded).op;
    const DType dtype = (*decoded).dtype();
    const bool is_mixed = !op.mixed_typings.empty() && !backend.supports_mixed_typings() &&
                          op.takes((*decoded).typing()) && (*decoded).typing().is_mixed();
    if (op.takes(dtype) && (is_mixed || !backend.supports(op, dtype)))
      throw Unsupported("it lacks this op or dtype");
    backend.start(*decoded, call->threads, call->stream);
  });
}

}  // namespace

ScStatus status_of(ScMessage* why, FunctionRef<void()> work) noexcept {
  const auto report = [&](const std::exception& error, ScStatus status) {
    std::snprintf(why->text, sizeof why->text, "%s", error.what());
    return status;
  };
  try {
    work();
    return SC_OK;
  } catch (const Unsupported& error) {
    return report(error, SC_UNSUPPORTED);
  } catch (const InputError& error) {
    return report(error, SC_INVALID);
  } catch (const std::exception& error) {
    return report(error, SC_FAILED);
  }
}

const ScBackend* export_backend(FunctionRef<std::unique_ptr<BackendImplementation>()> make,
                                ScMessage* why) noexcept {
  static std::mutex mutex;
  static std::list<Exported> all;
  const ScBackend* result = nullptr;
  status_of(why, [&] {
    std::unique_ptr<BackendImplementation> backend = make();
    const std::scoped_lock lock(mutex);
    Exported& kept = all.emplace_back();
    kept.description = backend->description();
    kept.variants = backend->variants();
    for (const std::string& variant : kept.variants) kept.variant_list.push_back(variant.c_str());
    kept.variant_list.push_back(nullptr);
    kept.kernels = kernels_of(*backend, kept.op_names);
    // An empty table must not be null.
    kept.kernels.reserve(1);
    kept.abi = {SC_ABI_VERSION,
                backend->flags(),
                kept.description.c_str(),
                kept.variant_list.data(),
                backend->device(),
                backend.get(),
                nullptr,
                run,
                nullptr,
                nullptr,
                kept.kernels.data(),
                kept.kernels.size()};
    kept.backend = std::move(backend);
    result = &kept.abi;
  });
  return result;
}

}  // namespace stridecheck
