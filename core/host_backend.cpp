#include "stridecheck/core/host_backend.hpp"

#include <cstdio>
#include <list>
#include <mutex>

#include "stridecheck/core/abi_call.hpp"

namespace stridecheck {
namespace {

struct Exported {
  std::unique_ptr<BackendImplementation> backend;
  std::string description;
  std::vector<std::string> variants;
  std::vector<const char*> variant_list;
  ScBackend abi{};
};

int supports(void* context, const char* op_name, DLDataType dl_dtype) {
  const Op* op = find_op(op_name);
  const std::optional<DType> dtype = from_dlpack(dl_dtype);
  return op != nullptr && dtype && op->takes(*dtype) &&
                 static_cast<BackendImplementation*>(context)->supports(*op, *dtype)
             ? 1
             : 0;
}

ScStatus run(void* context, const ScCall* call, ScMessage* why) {
  return status_of(why, [&] {
    auto& backend = *static_cast<BackendImplementation*>(context);
    const DecodedCall decoded(*call);
    const Op& op = *(*decoded).op;
    const DType dtype = (*decoded).dtype();
    if (op.takes(dtype) && !backend.supports(op, dtype)) throw Unsupported("it lacks this op or dtype");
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
    kept.abi = {SC_ABI_VERSION,
                backend->flags(),
                kept.description.c_str(),
                kept.variant_list.data(),
                backend->device(),
                backend.get(),
                supports,
                run,
                nullptr,
                nullptr};
    kept.backend = std::move(backend);
    result = &kept.abi;
  });
  return result;
}

}  // namespace stridecheck
