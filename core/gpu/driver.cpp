#include "stridecheck/core/gpu/driver.hpp"

#include <dlfcn.h>

#include "stridecheck/core/backend.hpp"

namespace stridecheck::gpu {
namespace {

void* open_library(Library library) {
  constexpr int flags = RTLD_NOW | RTLD_LOCAL;
  if (library == Library::nvidia) return dlopen("libcuda.so.1", flags);
  // A plugin may have brought another copy, and its kernels run in that one.
  constexpr const char* name = "libstridecheck_emulator.so";
  void* loaded = dlopen(name, flags | RTLD_NOLOAD);
  return loaded != nullptr ? loaded : dlopen((program_root() / "lib" / name).c_str(), flags);
}

Driver start_driver(Library which) {
  void* library = open_library(which);
  if (library == nullptr) refuse_for_lack_of_gpu(fmt::format("the driver cannot be loaded: {}", dlerror()));
  const auto find = [&]<class Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(dlsym(library, name));
    return function != nullptr;
  };
  Driver driver;
#define SC_FIND(name, ...) \
  if (!find(driver.name, #name)) refuse_for_lack_of_gpu("the driver is too old to have " #name);
  SC_DRIVER_FUNCTIONS(SC_FIND)
#undef SC_FIND
  find(driver.emulator_status, "stridecheck_emulator_status");
  if (const Result result = driver.cuInit(0); result != Result::success) {
    // Our own settings are at fault then, and no test should skip.
    if (result == Result::invalid_value) refuse("{}", driver.describe(result));
    refuse_for_lack_of_gpu(driver.describe(result));
  }
  return driver;
}

template <Library Which>
const Driver& started_driver() {
  static const Driver driver = start_driver(Which);
  return driver;
}

}  // namespace

const Driver& Driver::load(Library library) {
  return library == Library::nvidia ? started_driver<Library::nvidia>() : started_driver<Library::emulator>();
}

std::string Driver::describe(Result result) const {
  const char* text = nullptr;
  cuGetErrorString(result, &text);
  return text != nullptr ? text : fmt::format("CUDA error {}", static_cast<int>(result));
}

void Driver::check(Result result, std::string_view what) const {
  if (result == Result::success) return;
  if (result == Result::illegal_address) {
    throw IllegalAddress(fmt::format("read or wrote outside its operands: {}", describe(result)));
  }
  throw BackendError(result == Result::out_of_memory ? SC_UNSUPPORTED : SC_FAILED,
                     fmt::format("{}: {}", what, describe(result)));
}

void refuse_for_lack_of_gpu(std::string_view reason) {
  refuse("there is no usable GPU ({}); cuda-sim runs the same kernels on the CPU", reason);
}

}  // namespace stridecheck::gpu
